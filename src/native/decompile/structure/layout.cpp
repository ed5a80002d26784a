#include "native/decompile/structure/layout.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "native/decompile/c/algebra.h"

namespace rea::native::structure {
namespace {

constexpr size_t most_statements_in_step = 3;
constexpr size_t largest_step = 40;
constexpr int scopes_searched = 8;
constexpr uint32_t many_arrivals = 16;

// An edge might have been cut off in any case, and most likely if its target has many others.
int loss_of_cutting(const NodeCosts& target) {
  return target.arrivals >= many_arrivals ? target.miss / 4 : target.miss * 9 / 10;
}

// Immediate dominators by forward edges. Each node also has a far ancestor, so that a climb takes logarithmic time.
std::vector<NodeId> dominators(const Graph& graph) {
  std::vector<NodeId> parent(graph.size(), no_node), far(graph.size()), depth(graph.size());
  parent[0] = 0;
  const auto common = [&](NodeId one, NodeId other) {
    if (depth[one] < depth[other]) std::swap(one, other);
    while (depth[one] > depth[other]) one = depth[far[one]] >= depth[other] ? far[one] : parent[one];
    while (one != other) {
      const auto& up = far[one] != far[other] ? far : parent;
      one = up[one];
      other = up[other];
    }
    return one;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (id != 0) {
      const NodeId up = parent[id];
      depth[id] = depth[up] + 1;
      far[id] = depth[up] - depth[far[up]] == depth[far[up]] - depth[far[far[up]]] ? far[far[up]] : up;
    }
    for (const Edge& edge : graph[id].edges) {
      if (is_forward(id, edge)) parent[edge.to] = parent[edge.to] == no_node ? id : common(parent[edge.to], id);
    }
  }
  return parent;
}

class Planner {
 public:
  explicit Planner(Graph& graph)
      : graph_(graph),
        loops_(graph),
        costs_(weigh(graph, loops_)),
        follows_(graph, loops_, costs_),
        dominators_(dominators(graph)),
        effort_(graph),
        nodes_(graph.size()),
        awkward_(graph.size()) {
    slots_.reserve(3 * graph.size());
    places_.reserve(3 * graph.size());
  }

  Layout run() && {
    scopes_.push_back({});
    place(add_slot(0, nullptr, {}));
    while (!ready_.empty()) {
      const NodeId node = std::get<NodeId>(ready_.top());
      ready_.pop();
      if (!nodes_[node].is_placed) choose_place(node);
    }
    return {std::move(costs_), std::move(slots_), std::move(dominators_), std::move(awkward_)};
  }

 private:
  // Where a slot is. Control can run on from it only within its tree: a loop's body, a case, and a slot that has been
  // cut off each start a new one.
  struct Place {
    SlotId parent = no_slot;
    SlotId root = no_slot;
    uint32_t level = 0;  // trees around this one
    uint32_t scope = 0;
    SlotId switch_slot = no_slot;  // if it is a case
    bool is_open = false;          // it waits for `reach` to be placed
    size_t copied = 0;             // the size of the nodes between its target and `reach`
    int gain = 0;                  // these two are of the whole subtree, for the node being placed
    int loss = 0;
  };
  struct NestedScope {
    Scope scope;
    uint32_t outer = 0;
  };
  struct Progress {
    std::vector<SlotId> waiting;
    uint32_t arrived = 0;
    bool is_placed = false;
  };

  SlotId add_slot(NodeId target, const Edge* edge, Place where) {
    const auto id = static_cast<SlotId>(slots_.size());
    if (where.parent == no_slot) where.root = id;
    slots_.push_back({.target = target, .edge = edge, .reach = target});
    places_.push_back(where);
    return id;
  }

  Place below(SlotId slot) const { return {slot, places_[slot].root, places_[slot].level, places_[slot].scope}; }

  Place inside(SlotId slot, Scope scope) {
    scopes_.push_back({scope, places_[slot].scope});
    return {.level = places_[slot].level + 1, .scope = static_cast<uint32_t>(scopes_.size() - 1)};
  }

  Scope scope_of(SlotId slot) const { return scopes_[places_[slot].scope].scope; }

  // Offers a slot to the node it reaches, unless that node belongs after a construct around it.
  void open(SlotId slot) {
    const NodeId node = slots_[slot].reach;
    if (nodes_[node].is_placed) return;
    uint32_t scope = places_[slot].scope;
    for (int step = 0; step < scopes_searched && scope != 0; ++step, scope = scopes_[scope].outer) {
      if (scopes_[scope].scope.reaches(node)) return;
    }
    places_[slot].is_open = true;
    nodes_[node].waiting.push_back(slot);
  }

  // Inner joins are placed before outer ones, and returns last, as they can be written anywhere.
  void release_successors(NodeId node) {
    for (const Edge& edge : graph_[node].edges) {
      const NodeCosts& cost = costs_[edge.to];
      if (!is_forward(node, edge) || ++nodes_[edge.to].arrived != cost.arrivals) continue;
      const int urgency = cost.is_return ? 0 : cost.arrivals > 1 ? 1 : 2;
      ready_.emplace(urgency, dominators_[edge.to], -int64_t{edge.to}, edge.to);
    }
  }

  void add_follow(SlotId slot, NodeId follow) {
    if (follow == no_node) return;
    const SlotId join = add_slot(follow, nullptr, below(slot));
    slots_[slot].join = join;
    open(join);
  }

  // The latch, if several paths meet there and it can be written as the step or the condition of the loop.
  NodeId step_of(NodeId header, NodeId follow) const {
    const NodeId latch = loops_.latch(header);
    if (latch == no_node || latch == header || loops_.innermost(latch) != header) return no_node;
    const Node& node = graph_[latch];
    const bool fits =
        node.entries > 1 && !node.is_switch && node.statements.size() <= most_statements_in_step &&
        c::size(node.statements) <= largest_step &&
        std::ranges::all_of(node.edges, [&](const Edge& edge) { return edge.to == header || edge.to == follow; });
    return fits ? latch : no_node;
  }

  // Gives the slot of the header.
  SlotId place_loop(SlotId slot) {
    const NodeId header = slots_[slot].target;
    const NodeId follow = follows_.of_loop(header, scope_of(slot));
    const NodeId latch = step_of(header, follow);
    const SlotId body = add_slot(header, nullptr, inside(slot, {follow, latch == no_node ? header : latch}));
    slots_[body].holds_target = true;
    slots_[slot].body = body;
    slots_[slot].latch = latch;
    add_follow(slot, follow);
    if (latch != no_node) {
      nodes_[latch].is_placed = true;
      release_successors(latch);
    }
    return body;
  }

  void place(SlotId slot) {
    const NodeId node = slots_[slot].target;
    nodes_[node].is_placed = true;
    slots_[slot].holds_target = true;
    if (loops_.is_header(node)) slot = place_loop(slot);
    Place where = below(slot);
    if (graph_[node].is_switch) {
      const NodeId follow = follows_.of_switch(node, scope_of(slot));
      where = inside(slot, {follow, scope_of(slot).on_continue});
      where.switch_slot = slot;
      add_follow(slot, follow);
    }
    slots_[slot].arms = slots_.size();
    for (const Edge& edge : graph_[node].edges) {
      const SlotId arm = add_slot(edge.to, &edge, where);
      if (is_forward(node, edge)) open(arm);
    }
    release_successors(node);
  }

  // The slots from which control can run out of this one.
  std::pair<SlotId, SlotId> children(SlotId id) const {
    const Slot& slot = slots_[id];
    if (slot.join != no_slot) return {slot.join, slot.join + 1};
    if (slot.arms == no_slot || graph_[slot.target].is_switch) return {0, 0};
    return {slot.arms, slot.arms + graph_[slot.target].edges.size()};
  }

  // Puts the subtree in `subtree_`, parents first.
  bool list_subtree(SlotId top) {
    subtree_.assign(1, top);
    for (size_t done = 0; done < subtree_.size(); ++done) {
      for (auto [child, end] = children(subtree_[done]); child < end; ++child) subtree_.push_back(child);
    }
    return effort_.spend(subtree_.size());
  }

  SlotId common_ancestor(std::span<const SlotId> slots) {
    std::priority_queue<SlotId> climbing(slots.begin(), slots.end());
    while (effort_.spend()) {
      const SlotId lowest = climbing.top();
      climbing.pop();
      if (climbing.empty()) return lowest;
      if (climbing.top() != lowest) climbing.push(places_[lowest].parent);
    }
    return no_slot;
  }

  struct Choice {
    int score = std::numeric_limits<int>::min();
    SlotId slot = no_slot;
  };

  // The best branch to write the node after, for slots of one tree.
  Choice best_join(NodeId node, std::span<const SlotId> slots) {
    const SlotId top = common_ancestor(slots);
    Choice best;
    if (top == no_slot || !list_subtree(top)) return best;
    const int miss = costs_[node].miss;
    for (size_t index = subtree_.size(); index-- > 0;) {
      const SlotId id = subtree_[index];
      Place& place = places_[id];
      const NodeId reach = slots_[id].reach;
      place.gain = place.is_open && reach == node ? miss : 0;
      place.loss = place.is_open && reach != node ? loss_of_cutting(costs_[reach]) : 0;
      int sides = 0;
      for (auto [child, end] = children(id); child < end; ++child) {
        place.gain += places_[child].gain;
        place.loss += places_[child].loss;
        sides += places_[child].gain > 0 ? 1 : 0;
      }
      const int score = place.gain - place.loss;
      if (sides == 2 && score > best.score) best = {score, id};
    }
    return best;
  }

  // A case that other cases lead to stays a case, and the one with most edges to it falls into it.
  bool place_as_case(NodeId node, std::span<const SlotId> waiting, uint32_t outermost) {
    const auto own = std::ranges::find_if(waiting, [&](SlotId slot) {
      return places_[slot].switch_slot != no_slot && slots_[slot].target == node && places_[slot].level == outermost;
    });
    if (own == waiting.end()) return false;
    std::pair<size_t, SlotId> best{0, no_slot};
    for_each_tree(waiting, [&](std::span<const SlotId> slots) {
      const SlotId root = places_[slots[0]].root;
      if (root != *own && places_[root].switch_slot == places_[*own].switch_slot && slots_[root].next_case == no_slot) {
        best = std::max(best, {slots.size(), root});
      }
    });
    if (best.first > 0) {
      slots_[best.second].next_case = *own;
      slots_[*own].is_fallen_into = true;
      if (list_subtree(best.second)) cut_subtree(node);
    }
    settle(node, *own, waiting);
    return true;
  }

  template <typename Visit>
  void for_each_tree(std::span<const SlotId> slots, const Visit& visit) {
    for (size_t first = 0, end = 0; first < slots.size(); first = end) {
      while (end < slots.size() && places_[slots[end]].root == places_[slots[first]].root) ++end;
      visit(slots.subspan(first, end - first));
    }
  }

  void choose_place(NodeId node) {
    std::vector<SlotId> waiting = std::move(nodes_[node].waiting);
    if (waiting.size() == 1) return settle(node, waiting[0], waiting);
    std::ranges::sort(waiting, {}, [&](SlotId slot) { return std::pair(places_[slot].root, slot); });
    uint32_t outermost = std::numeric_limits<uint32_t>::max();
    for (const SlotId slot : waiting) outermost = std::min(outermost, places_[slot].level);
    if (!costs_[node].is_return && place_as_case(node, waiting, outermost)) return;

    Choice best;
    for_each_tree(waiting, [&](std::span<const SlotId> slots) {
      // From an inner tree, what comes after the node is likely to need a goto too.
      const bool is_inner = places_[slots[0]].level > outermost;
      const int penalty = !is_inner                                              ? 0
                          : costs_[node].is_tail() || graph_[node].edges.empty() ? goto_cost / 10
                                                                                 : goto_cost * 11 / 10;
      const auto consider = [&](Choice choice) {
        if (choice.slot != no_slot && choice.score - penalty >= best.score)
          best = {choice.score - penalty, choice.slot};
      };
      for (const SlotId slot : slots) {
        if (slots_[slot].target == node) consider({costs_[node].miss, slot});
      }
      if (slots.size() > 1) consider(best_join(node, slots));
    });
    if (!slots_[best.slot].holds_target) return settle(node, best.slot, waiting);
    list_subtree(best.slot);
    cut_subtree(node);
    const SlotId join = add_slot(node, nullptr, below(best.slot));
    slots_[best.slot].join = join;
    settle(node, join, waiting);
  }

  // Control runs from the listed subtree into this node, so its other open slots are on their own.
  void cut_subtree(NodeId node) {
    for (const SlotId id : subtree_) {
      Place& place = places_[id];
      if (!place.is_open) continue;
      if (slots_[id].reach == node) {
        place.is_open = false;
        continue;
      }
      if (!costs_[slots_[id].reach].is_return) awkward_[node] = true;
      place.parent = no_slot;
      place.root = id;
      ++place.level;
    }
  }

  // Slots that do not run into the node may take a copy of it, and wait for the node after it.
  void settle(NodeId node, SlotId chosen, std::span<const SlotId> waiting) {
    const NodeCosts& cost = costs_[node];

    for (const SlotId slot : waiting) {
      Place& place = places_[slot];
      if (!std::exchange(place.is_open, false) || slot == chosen || cost.is_return) continue;
      awkward_[node] = true;
      place.copied += cost.size_to_onward;
      if (cost.onward == no_node || place.copied > copy_limit) continue;
      slots_[slot].reach = cost.onward;
      open(slot);
    }
    place(chosen);
  }

  const Graph& graph_;
  const Loops loops_;
  std::vector<NodeCosts> costs_;
  Follows follows_;
  std::vector<NodeId> dominators_;
  Effort effort_;
  std::vector<Progress> nodes_;
  std::vector<bool> awkward_;
  std::vector<Slot> slots_;
  std::vector<Place> places_;
  std::vector<NestedScope> scopes_;
  std::vector<SlotId> subtree_;
  std::priority_queue<std::tuple<int, uint64_t, int64_t, NodeId>> ready_;
};

}  // namespace

Layout lay_out(Graph& graph) { return Planner(graph).run(); }

}  // namespace rea::native::structure
