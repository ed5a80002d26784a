// Where a compiler knows how a test will come out, it jumps past that test:
//
//     if (a) { rc = f(); if (rc) goto out; }          if (a) rc = f();
//     if (rc == 0) g();                      from     if (rc == 0) g();
//   out:
//
// Leading such an edge back to the test spares the goto, and often the copy of the test before it.

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"
#include "native/decompile/structure/rewrites.h"

namespace rea::native::structure {
namespace {

using c::Expression;
using c::ExpressionKind;

constexpr size_t most_nodes_searched = 3;

// Whether one range, which may wrap round, lies within another.
bool is_within(uint64_t first, uint64_t last, const RangeTest& range) {
  const auto from_start = [&](uint64_t value) { return (value - range.first) & range.value.mask(); };
  return from_start(first) <= from_start(last) && from_start(last) <= from_start(range.last);
}

bool implies(const Expression& known, const Expression& test) {
  if (is_same_test(known, test)) return true;
  const auto given = as_range_test(known), asked = as_range_test(test);
  return given && asked && given->value.bytes == asked->value.bytes &&
         c::equal(*given->value.subject, *asked->value.subject) && is_within(given->first, given->last, *asked);
}

bool makes_true(const Expression& assignment, const Expression& test) {
  const auto asked = as_range_test(test);
  if (!asked || !assignment.is(ExpressionKind::assign) || assignment.op != c::Operator::none) return false;
  const Expression& target = assignment.operands[0];
  const Expression& value = assignment.operands[1];
  if (!target.is(ExpressionKind::variable) || target.type->is(c::TypeKind::boolean) ||
      !value.is(ExpressionKind::integer) || !c::equal(target, *asked->value.subject)) {
    return false;
  }
  const auto stored = static_cast<uint64_t>(c::extended_value(c::make_integer(target.type, c::extended_value(value))));
  return is_within(stored, stored, *asked);
}

class Unthreader {
 public:
  Unthreader(Graph& graph, const Layout& layout)
      : graph_(graph), layout_(layout), loops_(graph), effort_(graph), arrivals_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].is_switch) continue;
      for (size_t way = 0; way < graph[id].edges.size(); ++way) arrivals_[graph[id].edges[way].to].push_back({id, way});
    }
  }

  bool run() {
    bool has_changed = false;
    for (auto target = static_cast<NodeId>(graph_.size()); target-- > 0;) {
      if (!layout_.awkward[target]) continue;
      for (const Arrival skipped : arrivals_[target]) {
        const Node& node = graph_[skipped.from];
        if (!node.test || !node.statements.empty() || node.entries < 2 || node.edges[skipped.way].to != target ||
            loops_.is_header(skipped.from) || c::has_side_effects(*node.test)) {
          continue;
        }
        const Expression test = test_for(*node.test, skipped.way);
        for (const Arrival arrival : arrivals_[target]) {
          if (!effort_.spend()) return has_changed;
          Edge& edge = graph_[arrival.from].edges[arrival.way];
          if (edge.to != target || !may_lead(arrival.from, skipped.from) || !holds_on(arrival, test)) continue;
          edge.to = skipped.from;
          has_changed = true;
        }
      }
    }
    return has_changed;
  }

 private:
  struct Arrival {
    NodeId from;
    size_t way;
  };

  // Only forwards, into no loop, and from within the branch that the test already follows.
  bool may_lead(NodeId from, NodeId to) {
    NodeId above = from;
    while (above > layout_.dominators[to] && effort_.spend()) above = layout_.dominators[above];
    if (above != layout_.dominators[to]) return false;
    return from < to && (loops_.around(to) == no_node || loops_.contains(loops_.around(to), from));
  }

  bool may_change(const Expression& effect, const Expression& test) {
    if (!c::has_side_effects(effect)) return false;
    return c::reads_memory(test) || c::contains(test, [&](const Expression& part) {
             return part.is(ExpressionKind::variable) && c::assigns_variable(effect, part.number);
           });
  }

  bool holds_on(Arrival arrival, const Expression& test) {
    for (size_t searched = 0; searched < most_nodes_searched; ++searched) {
      const Node& node = graph_[arrival.from];
      if (!effort_.spend(node.statements.size())) return false;
      if (node.test) {
        if (implies(test_for(*node.test, arrival.way), test)) return true;
        if (may_change(*node.test, test)) return false;
      }
      for (size_t index = node.statements.size(); index-- > 0;) {
        const Expression& effect = *node.statements[index].value;
        if (makes_true(effect, test)) return true;
        if (may_change(effect, test)) return false;
      }
      if (node.entries != 1 || arrivals_[arrival.from].empty()) return false;
      arrival = arrivals_[arrival.from][0];
    }
    return false;
  }

  Graph& graph_;
  const Layout& layout_;
  const Loops loops_;
  Effort effort_;
  std::vector<std::vector<Arrival>> arrivals_;
};

}  // namespace

bool unthread_jumps(Graph& graph, const Layout& layout) {
  if (std::ranges::find(layout.awkward, true) == layout.awkward.end() || !Unthreader(graph, layout).run()) return false;
  normalise(graph);
  return true;
}

}  // namespace rea::native::structure
