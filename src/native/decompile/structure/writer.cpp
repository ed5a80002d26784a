#include "native/decompile/structure/writer.h"

#include <tuple>
#include <unordered_map>
#include <utility>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"

namespace rea::native::structure {
namespace {

using c::Statement;
using c::StatementKind;
using List = std::vector<Statement>;

// Deeper code moves to the end of the function. A copied tail may add a few levels.
constexpr uint32_t deepest_nesting = 90;
// An arm of this size is worth an early return or `continue` in the other.
constexpr size_t long_arm = 60;

struct Context {
  NodeId next = no_node;  // where control goes when it runs off the end
  Scope scope;
  bool* has_break = nullptr;
  uint32_t depth = 0;

  Context deeper() const { return {next, scope, has_break, depth + 1}; }
};

// Functions that write say whether control can run off the end of what they wrote.
class Writer {
 public:
  Writer(Graph& graph, const Layout& layout)
      : graph_(graph), slots_(layout.slots), costs_(layout.costs), shapes_(slots_.size()), is_jumped_to_(graph.size()) {
    measure();
  }

  List run() {
    List out;
    write(0, {}, out);
    while (!postponed_.empty()) {
      for (const SlotId slot : std::exchange(postponed_, {})) write(slot, {}, out);
    }
    keep_used_labels(out);
    std::unordered_map<Address, uint32_t> copies;
    std::unordered_map<NodeId, uint32_t> numbers;
    c::walk_statements(out, [&](Statement& statement) {
      if (statement.kind != StatementKind::label && statement.kind != StatementKind::go_to) return;
      const auto [number, is_new] = numbers.try_emplace(statement.label_copy);
      if (is_new) number->second = copies[statement.label]++;
      statement.label_copy = number->second;
    });
    return out;
  }

 private:
  struct Shape {
    NodeId next = no_node;
    size_t size = 0;
    bool runs_on = false;
  };

  std::span<const Edge> edges_of(const Slot& slot) const {
    return slot.arms == no_slot ? std::span<const Edge>() : graph_[slot.target].edges;
  }

  NodeId next_inside(const Slot& slot, NodeId next) const {
    return slot.join == no_slot ? next : slots_[slot.join].target;
  }

  void measure() {
    for (SlotId id = 0; id < slots_.size(); ++id) {
      const Slot& slot = slots_[id];
      if (slot.join != no_slot) shapes_[slot.join].next = shapes_[id].next;
      if (slot.body != no_slot) shapes_[slot.body].next = slot.latch == no_node ? slot.target : slot.latch;
      for (SlotId arm = slot.arms; arm - slot.arms < edges_of(slot).size(); ++arm) {
        const SlotId fallen_into = slots_[arm].next_case;
        shapes_[arm].next = fallen_into == no_slot ? next_inside(slot, shapes_[id].next) : slots_[fallen_into].target;
      }
    }
    for (auto id = static_cast<SlotId>(slots_.size()); id-- > 0;) {
      const Slot& slot = slots_[id];
      Shape& shape = shapes_[id];
      if (!slot.holds_target) {
        shape.runs_on = slot.target == shape.next || slot.reach == shape.next;
        shape.size = slot.target == shape.next ? 0 : 1;
        continue;
      }
      shape.size = slot.body == no_slot ? 1 + costs_[slot.target].size : shapes_[slot.body].size;
      for (SlotId arm = slot.arms; arm - slot.arms < edges_of(slot).size(); ++arm) {
        shape.size += shapes_[arm].size;
        shape.runs_on |= shapes_[arm].runs_on && !graph_[slot.target].is_switch;
      }
      if (slot.join == no_slot) continue;
      shape.size += shapes_[slot.join].size;
      shape.runs_on = shapes_[slot.join].runs_on;
    }
  }

  // Until the end, a label's `label_copy` is its node.
  void add_label(StatementKind kind, NodeId node, List& out) {
    if (kind == StatementKind::go_to) is_jumped_to_[node] = true;
    out.push_back({.kind = kind, .label = graph_[node].address, .label_copy = node});
  }

  void keep_used_labels(List& list) const {
    std::erase_if(list, [&](const Statement& statement) {
      return statement.kind == StatementKind::label && !is_jumped_to_[statement.label_copy];
    });
    for (Statement& statement : list) {
      keep_used_labels(statement.body);
      keep_used_labels(statement.otherwise);
    }
  }

  void add_statements(NodeId node, List& out) {
    List& statements = graph_[node].statements;
    if (costs_[node].may_copy) {
      out.insert(out.end(), statements.begin(), statements.end());
    } else {
      std::ranges::move(statements, std::back_inserter(out));
    }
  }

  Statement with_test(StatementKind kind, NodeId id, size_t edge = 0) {
    Node& node = graph_[id];
    c::Expression test = costs_[id].may_copy ? *node.test : std::move(*node.test);
    return {.kind = kind, .value = test_for(std::move(test), edge), .origins = node.test_origins};
  }

  // Until it is written, a return collects the origins of the edges that run into it.
  void run_into(NodeId node, const Edge* edge) {
    if (edge != nullptr && costs_[node].is_return) add_origins(graph_[node].statements[0].origins, edge->origins);
  }

  void add_return(NodeId node, const Edge* edge, List& out) {
    Statement& shared = graph_[node].statements[0];
    out.push_back({.kind = StatementKind::leave,
                   .value = shared.value,
                   .origins = edge != nullptr ? edge->origins : std::exchange(shared.origins, {})});
  }

  bool is_near(NodeId node, const Context& context) const {
    return node == context.next || context.scope.reaches(node);
  }

  // Whether copies within the budget get from this node to where no goto is needed.
  bool can_copy(NodeId node, const Context& context, size_t& budget) const {
    if (is_near(node, context)) return true;
    if (!costs_[node].may_copy || costs_[node].size > budget) return false;
    budget -= costs_[node].size;
    return std::ranges::all_of(graph_[node].edges,
                               [&](const Edge& edge) { return can_copy(edge.to, context, budget); });
  }

  bool copy(NodeId node, const Context& context, List& out) {
    add_statements(node, out);
    const std::vector<Edge>& edges = graph_[node].edges;
    if (edges.size() < 2) return !edges.empty() && jump(edges[0].to, edges.data(), context, out);
    Statement branch = with_test(StatementKind::if_else, node);
    const bool first_runs_on = jump(edges[0].to, edges.data(), context, branch.body);
    const bool second_runs_on = jump(edges[1].to, &edges[1], context, branch.otherwise);
    add_branch(std::move(branch), first_runs_on, second_runs_on, out);
    return first_runs_on || second_runs_on;
  }

  bool jump(NodeId node, const Edge* edge, const Context& context, List& out) {
    size_t budget = copy_limit;
    if (is_near(node, context)) {
      run_into(node, edge);
      if (node == context.next) return true;
      const bool continues = node == context.scope.on_continue;
      out.push_back({.kind = continues ? StatementKind::continue_loop : StatementKind::break_out});
      if (!continues) *context.has_break = true;
    } else if (costs_[node].is_return) {
      add_return(node, edge, out);
    } else if (can_copy(node, context, budget)) {
      return copy(node, context, out);
    } else {
      add_label(StatementKind::go_to, node, out);
    }
    return false;
  }

  // With no empty first arm, and no `else` after a jump.
  static void add_branch(Statement branch, bool first_runs_on, bool second_runs_on, List& out) {
    if (branch.body.empty() || (first_runs_on && !second_runs_on)) {
      branch.value = c::negated(std::move(*branch.value));
      std::swap(branch.body, branch.otherwise);
      first_runs_on = second_runs_on;
    }
    List after = first_runs_on ? List() : std::exchange(branch.otherwise, {});
    out.push_back(std::move(branch));
    std::ranges::move(after, std::back_inserter(out));
  }

  // Writes a slot so that it ends with a jump.
  void write_closed(SlotId slot, Context context, List& out) {
    if (!slots_[slot].holds_target && slots_[slot].target == context.next) context.next = no_node;
    if (write(slot, context, out)) jump(std::exchange(context.next, no_node), nullptr, context, out);
  }

  bool is_lone_branch(SlotId id) const {
    const Slot& slot = slots_[id];
    return slot.arms != no_slot && slot.join == no_slot && graph_[slot.target].is_branch() &&
           graph_[slot.target].statements.empty();
  }

  // The arm that should be an `if` with no `else`, ending in a jump, with the other arm after it.
  std::optional<size_t> guard_of(const Slot& slot, const Context& context) const {
    const auto weight = [&](size_t arm) {
      const Slot& inner = slots_[slot.arms + arm];
      return std::pair(shapes_[slot.arms + arm].size, inner.target != context.scope.on_break);
    };
    const size_t lesser = weight(1) < weight(0) ? 1 : 0;
    const Shape& small = shapes_[slot.arms + lesser];
    const Shape& large = shapes_[slot.arms + 1 - lesser];
    if (!small.runs_on || context.next == no_node) return lesser;
    if (context.scope.reaches(context.next) || costs_[context.next].is_return) {
      const bool is_chain = small.size > 0 && large.runs_on && is_lone_branch(slot.arms + 1 - lesser);
      const bool is_lopsided = large.size >= long_arm && large.size >= 3 * small.size;
      if ((is_lopsided && !is_chain) || context.depth > deepest_nesting / 2) return lesser;
    }
    return large.runs_on ? std::nullopt : std::optional(1 - lesser);
  }

  bool write_both_arms(const Slot& slot, const Context& context, List& out) {
    // A lone branch goes last, to make an `else if`.
    const auto rank = [&](SlotId arm) { return std::pair(is_lone_branch(arm), shapes_[arm].size); };
    const size_t first = rank(slot.arms + 1) < rank(slot.arms) ? 1 : 0;
    Statement branch = with_test(StatementKind::if_else, slot.target, first);
    const bool first_runs_on = write(slot.arms + first, context.deeper(), branch.body);
    const bool second_runs_on = write(slot.arms + 1 - first, context.deeper(), branch.otherwise);
    add_branch(std::move(branch), first_runs_on, second_runs_on, out);
    return first_runs_on || second_runs_on;
  }

  bool write_loop(const Slot& slot, const Context& around, List& out) {
    bool has_break = false;
    const NodeId again = slot.latch == no_node ? slot.target : slot.latch;
    const Context context{again, {next_inside(slot, no_node), again}, &has_break, around.depth + 1};
    Statement loop{.kind = StatementKind::while_loop};
    if (slot.latch != no_node && graph_[slot.latch].test) {
      const std::vector<Edge>& edges = graph_[slot.latch].edges;
      const size_t back = edges[0].to == slot.target ? 0 : 1;
      loop = with_test(StatementKind::do_loop, slot.latch, back);
      run_into(edges[1 - back].to, &edges[1 - back]);
      has_break = true;
    }
    write_in_place(slot.body, context, loop.body);
    if (slot.latch != no_node) {
      add_label(StatementKind::label, slot.latch, loop.body);
      add_statements(slot.latch, loop.step);
    }
    out.push_back(std::move(loop));
    return has_break;
  }

  bool write_switch(const Slot& slot, const Context& around, List& out) {
    bool has_break = false;
    const NodeId follow = next_inside(slot, no_node);
    Statement choice = with_test(StatementKind::switch_on, slot.target);
    const c::Type type = choice.value->type;
    // Runs of cases that fall into one another, by their least value and with the default last.
    std::vector<std::tuple<bool, int64_t, SlotId>> runs;
    const auto value_of = [&](uint64_t value) { return c::extended_value(c::make_integer(type, value)); };
    for (SlotId arm = slot.arms; arm - slot.arms < edges_of(slot).size(); ++arm) {
      std::vector<uint64_t>& values = graph_[slot.target].edges[arm - slot.arms].values;
      std::ranges::sort(values, {}, value_of);
      if (!slots_[arm].is_fallen_into) runs.emplace_back(values.empty(), values.empty() ? 0 : value_of(values[0]), arm);
    }
    std::ranges::sort(runs);
    for (const auto& run : runs) {
      for (SlotId arm = std::get<SlotId>(run); arm != no_slot; arm = slots_[arm].next_case) {
        const Edge& edge = *slots_[arm].edge;
        if (edge.values.empty() && edge.to == follow) {
          run_into(follow, &edge);
          has_break = true;
          continue;
        }
        if (edge.values.empty()) choice.body.push_back({.kind = StatementKind::case_label});
        for (const uint64_t value : edge.values) {
          choice.body.push_back({.kind = StatementKind::case_label, .value = c::make_integer(type, value)});
        }
        const Context context{shapes_[arm].next, {follow, around.scope.on_continue}, &has_break, around.depth + 1};
        if (slots_[arm].next_case != no_slot) {
          write(arm, context, choice.body);
        } else {
          write_closed(arm, {follow, context.scope, &has_break, context.depth}, choice.body);
        }
      }
    }
    out.push_back(std::move(choice));
    return has_break;
  }

  bool postpone(SlotId id, List& out) {
    postponed_.push_back(id);
    add_label(StatementKind::go_to, slots_[id].target, out);
    return false;
  }

  bool write(SlotId id, const Context& context, List& out) {
    const Slot& slot = slots_[id];
    if (!slot.holds_target || costs_[slot.target].is_return) return jump(slot.target, slot.edge, context, out);
    if (context.depth >= deepest_nesting) return postpone(id, out);
    if (graph_[slot.target].entries > 1 || slot.edge == nullptr || context.depth == 0) {
      add_label(StatementKind::label, slot.target, out);
    }
    return write_in_place(id, context, out);
  }

  // Recurs only where the text nests: what follows at the same depth waits on a stack.
  bool write_in_place(SlotId first, Context context, List& out) {
    std::vector<std::pair<SlotId, NodeId>> waiting{{first, context.next}};
    bool runs_on = true;
    for (bool is_first = true; !waiting.empty(); is_first = false) {
      const SlotId id = waiting.back().first;
      const Slot& slot = slots_[id];
      context.next = waiting.back().second;
      waiting.pop_back();
      if (!slot.holds_target || costs_[slot.target].is_return) {
        runs_on = runs_on && jump(slot.target, slot.edge, context, out);
        continue;
      }
      if (slot.body != no_slot && context.depth >= deepest_nesting) {
        runs_on = postpone(id, out);
        continue;
      }
      if (!is_first && (graph_[slot.target].entries > 1 || slot.edge == nullptr)) {
        add_label(StatementKind::label, slot.target, out);
      }
      if (slot.join != no_slot) waiting.emplace_back(slot.join, context.next);
      context.next = next_inside(slot, context.next);
      if (slot.body != no_slot) {
        runs_on = write_loop(slot, context, out);
        continue;
      }
      const Node& node = graph_[slot.target];
      add_statements(slot.target, out);
      runs_on = !node.edges.empty();
      if (node.is_jump()) {
        waiting.emplace_back(slot.arms, context.next);
      } else if (node.is_switch) {
        runs_on = write_switch(slot, context, out);
      } else if (const auto guard = node.test ? guard_of(slot, context) : std::nullopt) {
        Statement branch = with_test(StatementKind::if_else, slot.target, *guard);
        write_closed(slot.arms + *guard, context.deeper(), branch.body);
        out.push_back(std::move(branch));
        waiting.emplace_back(slot.arms + 1 - *guard, context.next);
      } else if (node.test) {
        runs_on = write_both_arms(slot, context, out);
      }
    }
    return runs_on;
  }

  Graph& graph_;
  const std::vector<Slot>& slots_;
  const std::vector<NodeCosts>& costs_;
  std::vector<Shape> shapes_;
  std::vector<bool> is_jumped_to_;
  std::vector<SlotId> postponed_;
};

}  // namespace

std::vector<c::Statement> write(Graph& graph, const Layout& layout) { return Writer(graph, layout).run(); }

}  // namespace rea::native::structure
