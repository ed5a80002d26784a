#include <unordered_map>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"
#include "native/decompile/structure/rewrites.h"

namespace rea::native::structure {
namespace {

constexpr size_t most_sharing_a_key = 4;
constexpr size_t most_origins_shared = 32;

// The same for a test and its negation.
uint64_t key_of(const Node& node) {
  uint64_t key = 0;
  for (const Edge& edge : node.edges) key += (edge.to + uint64_t{1}) * 0x9e3779b97f4a7c15;
  if (node.test) return key + c::hash(c::is_comparison(node.test->op) ? node.test->operands[0] : *node.test);
  for (const c::Statement& statement : node.statements)
    key = key * 31 + (statement.value ? c::hash(*statement.value) : 1);
  return key;
}

class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph), loops_(graph) {}

  void run() {
    const auto count = static_cast<NodeId>(graph_.size());
    graph_.reserve(2 * graph_.size());
    for (NodeId id = count; id-- > 1;) {
      for (Edge& edge : graph_[id].edges) skip_merged(edge);
      if (!is_worth_sharing(graph_[id])) continue;
      std::vector<Known>& alike = known_[key_of(graph_[id])];
      const NodeId loop = loops_.innermost(id);
      const auto takes_it = [&](Known& other) { return other.loop == loop && merge(id, other.node); };
      if (std::ranges::none_of(alike, takes_it) && alike.size() < most_sharing_a_key) alike.push_back({id, loop});
    }
  }

 private:
  // Sharing between loops would give them new entries.
  struct Known {
    NodeId node;
    NodeId loop;
  };

  void skip_merged(Edge& edge) const {
    const Node& target = graph_[edge.to];
    if (!target.is_jump() || !target.statements.empty()) return;
    if (!target.edges[0].origins.empty()) edge.origins = target.edges[0].origins;
    edge.to = target.edges[0].to;
  }

  // What is small can be copied back if sharing it would cost a goto. Sharing a test takes an edge from both targets.
  bool is_worth_sharing(const Node& node) const {
    if (node.is_switch) return false;
    if (!node.test) return !node.statements.empty() && node.size() <= copy_limit;
    return !graph_[node.edges[0].to].is_return() || !graph_[node.edges[1].to].is_return();
  }

  static bool ends_alike(const Node& one, const Node& other) {
    if (one.edges.size() != other.edges.size()) return false;
    if (std::ranges::equal(one.edges, other.edges, {}, &Edge::to, &Edge::to)) {
      return one.test ? c::equal(*one.test, *other.test) : c::equal(one.statements, other.statements);
    }
    return one.test && one.edges[0].to == other.edges[1].to && one.edges[1].to == other.edges[0].to &&
           c::equal(c::negated(*one.test), *other.test);
  }

  static void share_origins(std::vector<Address>& origins, std::span<const Address> more) {
    if (origins.size() < most_origins_shared) add_origins(origins, more);
  }

  static void end_with_jump(Node& node, size_t statements_dropped, NodeId to) {
    node.statements.resize(node.statements.size() - statements_dropped);
    node.test.reset();
    node.test_origins.clear();
    node.edges.assign(1, {to});
  }

  // Moves the end of a node into a new one.
  NodeId split(NodeId id, size_t statements) {
    Node& node = graph_[id];
    Node end{node.address, {}, std::move(node.test), std::move(node.test_origins), std::move(node.edges)};
    end.terms = node.terms;
    std::ranges::move(std::span(node.statements).last(statements), std::back_inserter(end.statements));
    end_with_jump(node, statements, graph_.size());
    graph_.push_back(std::move(end));
    return graph_.size() - 1;
  }

  bool merge(NodeId id, NodeId& known) {
    if (!ends_alike(graph_[id], graph_[known])) return false;
    const auto& mine = graph_[id].statements;
    const auto& theirs = graph_[known].statements;
    const auto differ = std::mismatch(mine.rbegin(), mine.rend(), theirs.rbegin(), theirs.rend(),
                                      [](const auto& one, const auto& other) { return c::equal(one, other); });
    const auto common = static_cast<size_t>(differ.first - mine.rbegin());
    if (common < theirs.size()) known = split(known, common);
    Node& node = graph_[id];
    Node& shared = graph_[known];
    for (size_t index = 0; index < common; ++index) {
      share_origins(shared.statements[index].origins, node.statements[node.statements.size() - common + index].origins);
    }
    share_origins(shared.test_origins, node.test_origins);
    for (const Edge& edge : node.edges) {
      share_origins(std::ranges::find(shared.edges, edge.to, &Edge::to)->origins, edge.origins);
    }
    end_with_jump(node, common, known);
    return true;
  }

  Graph& graph_;
  const Loops loops_;
  std::unordered_map<uint64_t, std::vector<Known>> known_;
};

}  // namespace

void merge_duplicates(Graph& graph) {
  Merger(graph).run();
  normalise(graph);
}

}  // namespace rea::native::structure
