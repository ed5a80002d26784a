#include <map>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"
#include "native/decompile/structure/rewrites.h"

namespace rea::native::structure {
namespace {

constexpr size_t most_tests = 256;
constexpr size_t most_tests_tried_again = 8;
constexpr uint64_t most_values_for_each_test = 4;

// Values of the subject, with both ends included.
struct Span {
  uint64_t first;
  uint64_t last;
};
using Values = std::vector<Span>;

Values within(const Values& values, uint64_t first, uint64_t last, uint64_t mask) {
  if (first > last) {
    Values both = within(values, 0, last, mask);
    std::ranges::copy(within(values, first, mask, mask), std::back_inserter(both));
    return both;
  }
  Values kept;
  for (const Span span : values) {
    if (span.last >= first && span.first <= last)
      kept.push_back({std::max(span.first, first), std::min(span.last, last)});
  }
  return kept;
}

// Stops short of overflow.
uint64_t count(const Values& values) {
  uint64_t total = 0;
  for (const Span span : values) total += std::min<uint64_t>(span.last - span.first, 1U << 30) + 1;
  return total;
}

Values all_values(const Shifted& value) {
  const c::Type type = value.subject->type;
  if (type->size == value.bytes) return {{0, value.mask()}};
  const uint64_t most = (uint64_t{1} << 8 * type->size) - 1;
  if (!type->is_signed) return {{0, most}};
  return {{0, most / 2}, {value.mask() - most / 2, value.mask()}};
}

std::optional<Shifted> value_tested(const Node& node) {
  if (!node.test) return std::nullopt;
  if (node.is_switch) return as_shifted(*node.test, std::max<uint64_t>(4, node.test->type->size));
  const auto range = as_range_test(*node.test);
  return range ? std::optional(range->value) : std::nullopt;
}

// Follows each value through the tests below a root, to the first node that is no such test.
class Tree {
 public:
  Tree(const Graph& graph, NodeId root, Shifted value) : graph_(graph), value_(value) {
    work_.emplace_back(root, all_values(value));
    while (!work_.empty()) {
      const auto [id, values] = std::move(work_.back());
      work_.pop_back();
      tests_.push_back(id);
      if (graph[id].is_switch) {
        pass_switch(graph[id], values);
      } else {
        const RangeTest test = *as_range_test(*graph[id].test);
        const uint64_t mask = value.mask();
        pass(graph[id].edges[0], within(values, test.first, test.last, mask));
        pass(graph[id].edges[1], within(values, (test.last + 1) & mask, (test.first - 1) & mask, mask));
      }
    }
  }

  std::span<const NodeId> tests() const { return tests_; }

  // The edges of the switch, if it reads better than the tests.
  std::optional<std::vector<Edge>> edges() const {
    if (leaves_.size() < 2) return std::nullopt;
    const auto otherwise =
        std::ranges::max_element(leaves_, {}, [](const auto& leaf) { return count(leaf.second.values); });
    const bool has_default = !is_partial_ || count(otherwise->second.values) > table_values_;
    uint64_t listed = 0;
    bool has_shared_target = false;
    for (const auto& [to, leaf] : leaves_) {
      if (to != otherwise->first || !has_default) listed += count(leaf.values);
      has_shared_target |= leaf.edges > 1 && !graph_[to].is_return();
    }
    if (listed > table_values_ + most_values_for_each_test * tests_.size()) return std::nullopt;
    if (table_values_ == 0 && leaves_.size() < (has_shared_target && tests_.size() >= 4 ? 3 : 5)) return std::nullopt;

    std::vector<Edge> edges;
    for (const auto& [to, leaf] : leaves_) {
      Edge& edge = edges.emplace_back(Edge{to, leaf.origins});
      if (to == otherwise->first && has_default) continue;
      for (const Span span : leaf.values) {
        for (uint64_t step = 0; step <= span.last - span.first; ++step) {
          edge.values.push_back(c::make_integer(value_.subject->type, span.first + step).number);
        }
      }
    }
    return edges;
  }

 private:
  struct Leaf {
    Values values;
    std::vector<Address> origins;
    size_t edges = 0;
  };

  void pass(const Edge& edge, Values values) {
    if (values.empty()) return;
    const Node& next = graph_[edge.to];
    if (next.entries == 1 && next.statements.empty() && tests_.size() + work_.size() < most_tests) {
      const auto value = value_tested(next);
      if (value && value->bytes == value_.bytes && c::equal(*value->subject, *value_.subject)) {
        work_.emplace_back(edge.to, std::move(values));
        return;
      }
    }
    Leaf& leaf = leaves_[edge.to];
    leaf.values.insert(leaf.values.end(), values.begin(), values.end());
    add_origins(leaf.origins, edge.origins);
    ++leaf.edges;
  }

  void pass_switch(const Node& node, const Values& values) {
    const uint64_t offset = value_tested(node)->offset;
    std::vector<uint64_t> listed;
    const Edge* otherwise = nullptr;
    for (const Edge& edge : node.edges) {
      if (edge.values.empty()) otherwise = &edge;
      Values taken;
      for (const uint64_t label : edge.values) {
        const uint64_t value = (c::extended_value(c::make_integer(node.test->type, label)) - offset) & value_.mask();
        listed.push_back(value);
        const auto span = std::ranges::lower_bound(values, value, {}, &Span::last);
        if (span != values.end() && span->first <= value) taken.push_back({value, value});
      }
      std::ranges::sort(taken, {}, &Span::first);
      pass(edge, std::move(taken));
    }
    table_values_ += listed.size();
    is_partial_ |= otherwise == nullptr;
    if (otherwise == nullptr) return;
    std::ranges::sort(listed);
    Values rest;
    for (Span span : values) {
      bool is_used_up = false;
      for (auto at = std::ranges::lower_bound(listed, span.first); at != listed.end() && *at <= span.last; ++at) {
        if (*at > span.first) rest.push_back({span.first, *at - 1});
        is_used_up = *at == span.last;
        span.first = *at + 1;
      }
      if (!is_used_up) rest.push_back(span);
    }
    pass(*otherwise, std::move(rest));
  }

  const Graph& graph_;
  Shifted value_;
  std::vector<std::pair<NodeId, Values>> work_;
  std::vector<NodeId> tests_;
  std::map<NodeId, Leaf> leaves_;
  uint64_t table_values_ = 0;
  bool is_partial_ = false;  // some values are known never to come
};

// A table is indexed by a whole register, where the tests before it look at the value itself.
void narrow_selector(Node& node) {
  while (is_widening(*node.test)) {
    const c::Type wide = node.test->type;
    const c::Type narrow = node.test->operands[0].type;
    const auto fits = [&](uint64_t value) { return can_hold(narrow, c::make_integer(wide, value)); };
    if (!std::ranges::all_of(node.edges, [&](const Edge& edge) { return std::ranges::all_of(edge.values, fits); }))
      return;
    for (Edge& edge : node.edges) {
      for (uint64_t& value : edge.values) value = c::make_integer(narrow, value).number;
    }
    node.test = c::Expression(std::move(node.test->operands[0]));
  }
}

bool may_start_tree(const Graph& graph, const Node& node) {
  return node.is_switch || std::ranges::any_of(node.edges, [&](const Edge& edge) {
           const Node& next = graph[edge.to];
           return next.test && next.entries == 1 && next.statements.empty();
         });
}

}  // namespace

void recover_switches(Graph& graph) {
  for (Node& node : graph) {
    if (node.is_switch) narrow_selector(node);
  }
  bool has_changed = false;
  std::vector<bool> is_done(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (is_done[id] || !may_start_tree(graph, node)) continue;
    const auto value = value_tested(node);
    if (!value || !value->subject->type->is(c::TypeKind::integer) || c::has_side_effects(*value->subject)) continue;
    const Tree tree(graph, id, *value);
    auto edges = tree.edges();
    if (edges || tree.tests().size() > most_tests_tried_again) {
      for (const NodeId test : tree.tests()) is_done[test] = !graph[test].is_switch || edges;
    }
    if (!edges) continue;
    for (const NodeId test : tree.tests().subspan(1)) add_origins(node.test_origins, graph[test].test_origins);
    node.test = c::Expression(*value->subject);
    node.edges = std::move(*edges);
    node.is_switch = has_changed = true;
  }
  if (has_changed) normalise(graph);
}

}  // namespace rea::native::structure
