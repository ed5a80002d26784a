#include "native/decompile/structure/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "native/decompile/c/algebra.h"

namespace rea::native::structure {
namespace {

bool is_short_return(const c::Statement& statement) {
  return statement.kind == c::StatementKind::leave && c::size({&statement, 1}) <= copy_limit;
}

void merge_cases(Node& node) {
  std::ranges::stable_sort(node.edges, {}, &Edge::to);
  std::vector<Edge> merged;
  for (Edge& edge : node.edges) {
    if (merged.empty() || merged.back().to != edge.to) {
      merged.push_back(std::move(edge));
      continue;
    }
    std::vector<uint64_t>& values = merged.back().values;
    if (edge.values.empty()) values.clear();
    if (!values.empty()) values.insert(values.end(), edge.values.begin(), edge.values.end());
    add_origins(merged.back().origins, edge.origins);
  }
  node.edges = std::move(merged);
}

// A test that decides nothing is kept only for its effects.
void drop_idle_test(Node& node) {
  if (node.is_switch) merge_cases(node);
  if (!node.test || node.edges.front().to != node.edges.back().to) return;
  if (c::has_side_effects(*node.test)) {
    node.statements.push_back({.value = std::move(node.test), .origins = std::move(node.test_origins)});
  }
  if (node.edges.size() > 1) add_origins(node.edges[0].origins, node.edges[1].origins);
  node.edges.resize(1);
  node.edges[0].values.clear();
  node.test.reset();
  node.test_origins.clear();
  node.is_switch = false;
}

void skip_empty_nodes(Graph& graph) {
  std::vector<bool> is_seen(graph.size());
  const auto is_empty = [&](NodeId id) { return graph[id].is_jump() && graph[id].statements.empty(); };
  const auto pass = [&](Edge& edge) {
    if (!is_empty(edge.to)) return;
    const Edge& onward = graph[edge.to].edges[0];
    if (!onward.origins.empty()) edge.origins = onward.origins;
    edge.to = onward.to;
  };
  std::vector<NodeId> chain;
  for (auto id = static_cast<NodeId>(graph.size()); id-- > 0;) {
    for (Edge& edge : graph[id].edges) {
      for (NodeId at = edge.to; is_empty(at) && !is_seen[at]; at = graph[at].edges[0].to) {
        is_seen[at] = true;
        chain.push_back(at);
      }
      for (; !chain.empty(); chain.pop_back()) pass(graph[chain.back()].edges[0]);
      pass(edge);
    }
    drop_idle_test(graph[id]);
  }
}

// Also counts the entries of each node.
std::vector<NodeId> reverse_postorder(Graph& graph) {
  for (Node& node : graph) node.entries = 0;
  graph[0].entries = 1;
  std::vector<NodeId> order;
  order.reserve(graph.size());
  std::vector<std::pair<NodeId, size_t>> path{{0, 0}};
  while (!path.empty()) {
    const auto [id, done] = path.back();
    const std::vector<Edge>& edges = graph[id].edges;
    if (done == edges.size()) {
      order.push_back(id);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    // What is visited last comes first, and that should be what the machine code has first.
    const bool is_in_order = graph[edges.front().to].address <= graph[edges.back().to].address;
    const NodeId to = edges[is_in_order ? edges.size() - 1 - done : done].to;
    if (graph[to].entries++ != 0) continue;
    graph[to].parent = id;
    path.emplace_back(to, 0);
  }
  std::ranges::reverse(order);
  return order;
}

void absorb_followers(Graph& graph, Node& node) {
  while (node.is_jump()) {
    Node& next = graph[node.edges[0].to];
    if (next.entries != 1 || next.is_return()) return;
    std::ranges::move(next.statements, std::back_inserter(node.statements));
    node.test = std::move(next.test);
    node.test_origins = std::move(next.test_origins);
    node.edges = std::move(next.edges);
    node.is_switch = next.is_switch;
    node.terms = next.terms;
    next.entries = 0;
  }
}

}  // namespace

bool Node::is_return() const { return edges.empty() && statements.size() == 1 && is_short_return(statements[0]); }

size_t Node::size() const { return c::size(statements) + (test ? 1 + c::size(*test) : 0); }

bool has_loop(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (std::ranges::any_of(graph[id].edges, [&](const Edge& edge) { return edge.to <= id; })) return true;
  }
  return false;
}

void add_origins(std::vector<Address>& origins, std::span<const Address> more) {
  origins.insert(origins.end(), more.begin(), more.end());
}

Graph make_graph(std::vector<Block> blocks) {
  Graph graph(blocks.size());
  graph.reserve(2 * blocks.size());
  for (NodeId id = 0; id < blocks.size(); ++id) {
    Block& block = blocks[id];
    Node& node = graph[id];
    node = {block.address, std::move(block.statements), std::move(block.test), std::move(block.test_origins)};
    node.is_switch = !block.cases.empty();
    for (const Case& one : block.cases) node.edges.push_back({.to = one.target, .values = {one.value}});
    for (const uint32_t successor : block.successors) node.edges.push_back({successor});
    if (node.statements.empty() || !is_short_return(node.statements.back())) continue;
    // Each return gets a node of its own, so that equal ones can be shared.
    Node last{.address = block.address};
    last.statements.push_back(std::move(node.statements.back()));
    node.statements.pop_back();
    node.edges.push_back({static_cast<NodeId>(graph.size()), std::move(last.statements[0].origins)});
    graph.push_back(std::move(last));
  }
  normalise(graph);
  return graph;
}

void normalise(Graph& graph) {
  skip_empty_nodes(graph);
  std::vector<NodeId> renamed(graph.size());
  const std::vector<NodeId> order = reverse_postorder(graph);
  Graph ordered;
  ordered.reserve(order.size());
  for (const NodeId id : order) {
    if (graph[id].entries != 0) {
      absorb_followers(graph, graph[id]);
      ordered.push_back(std::move(graph[id]));
    }
    renamed[id] = ordered.size() - 1;
  }
  for (Node& node : ordered) {
    node.parent = renamed[node.parent];
    for (Edge& edge : node.edges) edge.to = renamed[edge.to];
  }
  graph = std::move(ordered);
}

Loops::Loops(Graph& graph)
    : innermost_(graph.size(), no_node),
      around_(graph.size(), no_node),
      latch_(graph.size(), no_node),
      nested_(graph.size()),
      position_(graph.size()),
      extent_(graph.size(), 1) {
  find_bodies(graph);
  for (auto id = static_cast<NodeId>(graph.size()); id-- > 0;) {
    if (around_[id] != no_node) extent_[around_[id]] += extent_[id];
  }
  std::vector<uint32_t> filled(graph.size());
  uint32_t outermost_filled = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    uint32_t& next = around_[id] == no_node ? outermost_filled : filled[around_[id]];
    position_[id] = std::exchange(next, next + extent_[id]);
    filled[id] = position_[id] + 1;
    nested_[position_[id]] = id;
    if (!is_header(id)) innermost_[id] = around_[id];
  }
}

// Inner loops first, each walked backwards from its back edges and then contracted into its header.
void Loops::find_bodies(Graph& graph) {
  struct Arrival {
    NodeId from;
    Edge* edge;
    uint32_t next;
  };
  std::vector<Arrival> arrivals;
  arrivals.reserve(2 * graph.size());
  std::vector<uint32_t> first(graph.size(), no_node);
  // A node's descendants in the search that made the order follow it directly, up to `last`.
  std::vector<NodeId> last(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (Edge& edge : graph[id].edges) {
      edge.is_side_entry = false;
      arrivals.push_back({id, &edge, std::exchange(first[edge.to], static_cast<uint32_t>(arrivals.size()))});
    }
  }
  std::iota(last.begin(), last.end(), 0);
  std::vector<NodeId> contracted = last;
  const auto find = [&](NodeId id) {
    while (contracted[id] != id) id = contracted[id] = contracted[contracted[id]];
    return id;
  };
  std::vector<NodeId> work;
  for (auto header = static_cast<NodeId>(graph.size()); header-- > 0;) {
    last[graph[header].parent] = std::max(last[graph[header].parent], last[header]);
    for (uint32_t at = first[header]; at != no_node && arrivals[at].from >= header; at = arrivals[at].next) {
      latch_[header] = work.empty() ? arrivals[at].from : no_node;
      innermost_[header] = header;
      work.push_back(arrivals[at].from);
    }
    while (!work.empty()) {
      const NodeId member = find(work.back());
      work.pop_back();
      if (member == header) continue;
      contracted[member] = around_[member] = header;
      for (uint32_t at = first[member]; at != no_node; at = arrivals[at].next) {
        const NodeId from = arrivals[at].from;
        if (from >= header && from <= last[header]) {
          work.push_back(from);
        } else {
          arrivals[at].edge->is_side_entry = has_side_entries_ = true;
        }
      }
    }
  }
}

}  // namespace rea::native::structure
