#include "native/decompile/structure/costs.h"

#include <algorithm>

namespace rea::native::structure {
namespace {

// Costs are in hundredths of a goto. A copy costs up to this much, by its size; and one that has yet to get
// anywhere may still end in a goto.
constexpr size_t largest_copy_cost = 25;
constexpr int unfinished_copy_cost = 40;

constexpr size_t most_candidates = 16;
constexpr size_t most_nodes_taken_inside = 24;
// Code with many entries is a label in the source too, and its copies would add up.
constexpr size_t most_copied_of_one_node = 8 * copy_limit;

void find_onward(const Node& node, const std::vector<NodeCosts>& costs, NodeCosts& cost) {
  for (size_t way = 0; way < node.edges.size(); ++way) {
    const size_t other_size = node.is_jump() ? 0 : costs[node.edges[1 - way].to].tail_size;
    if (node.edges[way].is_side_entry || cost.size + other_size > copy_limit) continue;
    if (cost.onward != no_node && cost.size_to_onward <= cost.size + other_size) continue;
    cost.onward = node.edges[way].to;
    cost.size_to_onward = cost.size + other_size;
  }
}

}  // namespace

std::vector<NodeCosts> weigh(const Graph& graph, const Loops& loops) {
  std::vector<NodeCosts> costs(graph.size());
  for (auto id = static_cast<NodeId>(graph.size()); id-- > 0;) {
    const Node& node = graph[id];
    NodeCosts& cost = costs[id];
    cost.size = std::max<size_t>(node.size(), 1);
    cost.is_return = node.is_return();
    cost.may_copy = cost.is_return || (!node.is_switch && !loops.is_header(id) && cost.size <= copy_limit &&
                                       cost.size * node.entries <= most_copied_of_one_node);
    size_t tail_size = cost.size;
    for (const Edge& edge : node.edges) {
      if (is_forward(id, edge)) ++costs[edge.to].arrivals;
      tail_size += costs[edge.to].tail_size;
    }
    if (cost.may_copy) cost.tail_size = std::min(tail_size, cost.tail_size);
    if (cost.may_copy) find_onward(node, costs, cost);
    if (cost.is_return) {
      cost.miss = 1;
    } else if (cost.is_tail()) {
      cost.miss = static_cast<int>(cost.tail_size * largest_copy_cost / copy_limit);
    } else if (cost.onward != no_node) {
      cost.miss = unfinished_copy_cost + static_cast<int>(cost.size_to_onward * largest_copy_cost / copy_limit);
    }
  }
  return costs;
}

void Follows::reset() {
  for (const NodeId node : reached_) tallies_[node] = {};
  reached_.clear();
  complete_.clear();
}

void Follows::arrive(NodeId from, const Edge& edge, uint32_t way) {
  if (edge.is_side_entry || (edge.to <= from && tallies_[edge.to].is_inside)) return;
  Tally& tally = tallies_[edge.to];
  if (tally.edges++ == 0) {
    reached_.push_back(edge.to);
    tally.way = way;
  }
  if (way != tally.way) {
    if (tally.crossings++ == 0) tally.second_way = way;
    tally.has_third_way |= way != tally.second_way;
  }
  if (edge.to > from && ++tally.forward_edges == costs_[edge.to].arrivals) complete_.push_back(edge.to);
}

void Follows::take_inside(NodeId node) {
  tallies_[node].is_inside = true;
  for (const Edge& edge : graph_[node].edges) arrive(node, edge, tallies_[node].way);
}

bool Follows::may_follow(NodeId construct, NodeId node) const {
  return loops_.around(node) == no_node || loops_.contains(loops_.around(node), construct);
}

// Whatever only the loop reaches, short of the follow, is written inside it. What is left needs a goto.
int Follows::cost_of_leaving(std::span<const Exit> exits, NodeId follow, Scope around) {
  reset();
  for (uint32_t way = 0; way < exits.size(); ++way) arrive(exits[way].from, *exits[way].edge, way);
  size_t size_inside = 0;
  int cost = 0;
  for (size_t done = 0; done < complete_.size(); ++done) {
    const NodeId node = complete_[done];
    if (node == follow || around.reaches(node)) continue;
    if (done > most_nodes_taken_inside + 2 * exits.size() || !effort_.spend(graph_[node].edges.size())) {
      cost += 2 * goto_cost;
      break;
    }
    size_inside += costs_[node].size;
    cost += static_cast<int>(tallies_[node].crossings) * costs_[node].miss / 2;
    take_inside(node);
  }
  for (const NodeId node : reached_) {
    if (node == follow || tallies_[node].is_inside) continue;
    const bool leads_to_follow = follow != no_node && costs_[node].onward == follow;
    const int miss = costs_[node].is_tail() ? costs_[node].miss : leads_to_follow ? goto_cost / 3 : goto_cost;
    cost += static_cast<int>(tallies_[node].edges) * miss;
  }
  return cost + static_cast<int>(size_inside / 5);
}

NodeId Follows::of_loop(NodeId header, Scope around) {
  std::vector<Exit> exits;
  for (const NodeId member : loops_.members(header)) {
    if (!effort_.spend(graph_[member].edges.size())) break;
    for (const Edge& edge : graph_[member].edges) {
      if (!edge.is_side_entry && !loops_.contains(header, edge.to)) exits.push_back({member, &edge});
    }
  }
  if (exits.empty()) return no_node;
  const NodeId first = exits[0].edge->to;
  if (std::ranges::all_of(exits, [&](const Exit& exit) { return exit.edge->to == first; })) return first;

  // A test at either end of the loop can be written as its condition, and `continue` can then reach the latch.
  const NodeId latch = loops_.latch(header);
  const auto bonus = [&](NodeId node) {
    const auto leaves_from = [&](NodeId from) {
      return from != no_node && graph_[from].is_branch() &&
             (graph_[from].edges[0].to == node || graph_[from].edges[1].to == node);
    };
    if (leaves_from(header) && graph_[header].statements.empty()) return 30;
    if (leaves_from(latch)) return graph_[latch].entries > 2 ? 90 : 25;
    return leaves_from(header) ? 10 : 0;
  };
  cost_of_leaving(exits, no_node, around);
  std::vector<NodeId> candidates = reached_;
  std::erase_if(candidates, [&](NodeId node) { return !may_follow(header, node); });
  if (candidates.size() > most_candidates) {
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](NodeId node) { return tallies_[node].edges + bonus(node); });
    candidates.resize(most_candidates);
  }
  std::pair<int, NodeId> best{std::numeric_limits<int>::max(), first};
  for (const NodeId node : candidates) {
    if (!effort_.spend(exits.size())) break;
    best = std::min(best, {cost_of_leaving(exits, node, around) - bonus(node), node});
  }
  return best.second;
}

// The node that most cases lead to.
NodeId Follows::of_switch(NodeId node, Scope around) {
  reset();
  const std::vector<Edge>& edges = graph_[node].edges;
  NodeId otherwise = no_node;
  for (uint32_t way = 0; way < edges.size(); ++way) {
    arrive(node, edges[way], way);
    if (edges[way].values.empty() && !edges[way].is_side_entry) otherwise = edges[way].to;
  }
  for (const NodeId head : reached_) tallies_[head].is_case = true;
  size_t done = 0;
  const auto spread = [&](size_t end) {
    for (; done < std::min(end, complete_.size()); ++done) {
      const NodeId next = complete_[done];
      const Tally& tally = tallies_[next];
      if (tally.is_inside || around.reaches(next) || !effort_.spend(graph_[next].edges.size())) continue;
      const bool is_fallen_into = tally.is_case && !tally.has_third_way && next != otherwise;
      if (tally.crossings == 0 || is_fallen_into || costs_[next].onward != no_node) take_inside(next);
    }
  };
  spread(graph_.size());
  // A case that is also entered from elsewhere is still likely to be written here.
  for (const Edge& edge : edges) {
    const Tally& tally = tallies_[edge.to];
    if (is_forward(node, edge) && edge.to != otherwise && tally.edges == 1 && !tally.is_inside &&
        !around.reaches(edge.to)) {
      take_inside(edge.to);
    }
  }
  spread(graph_.size());

  // The default may be the follow, and so the rest of the function. If it is short, it may be a case like any other.
  std::vector<std::pair<NodeId, Tally>> candidates;
  candidates.reserve(reached_.size());
  for (const NodeId next : reached_) candidates.emplace_back(next, tallies_[next]);
  if (otherwise != no_node && !around.reaches(otherwise) && !tallies_[otherwise].is_inside &&
      !tallies_[otherwise].has_third_way && std::ranges::find(complete_, otherwise) != complete_.end()) {
    take_inside(otherwise);
    spread(done + most_nodes_taken_inside);
  }
  const bool is_default_short = done == complete_.size();

  std::pair<int, NodeId> best{0, otherwise};
  for (const auto& [next, tally] : candidates) {
    if (next == around.on_continue || !may_follow(node, next) || (tally.is_inside && tally.crossings == 0)) continue;
    const bool is_shared_with_default = is_default_short && tallies_[next].edges > tally.edges;
    const uint32_t spared = !tally.is_case        ? tally.edges - (is_shared_with_default ? 0 : 1)
                            : tally.has_third_way ? tally.crossings - 1
                                                  : 0;
    const int saved = static_cast<int>(2 * spared + 1) * costs_[next].miss + (next == otherwise ? 1 : 0);
    if (saved > best.first) best = {saved, next};
  }
  return best.second;
}

}  // namespace rea::native::structure
