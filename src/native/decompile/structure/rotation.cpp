// Compilers test a loop's condition once before it and then at its end:
//
//     guard:  if (n > 0) {
//     setup:    i = 0;
//               do { ... i++;
//     latch:    } while (i < n);
//             }
//
// If the latch's test, with the setup put into it, is the guard's, then both can be one test at the head of the loop.
// The setup then runs even when the loop does not, so it must be harmless there.

#include <unordered_map>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"
#include "native/decompile/structure/rewrites.h"

namespace rea::native::structure {
namespace {

using c::Expression;
using c::ExpressionKind;
using c::Operator;
using c::Statement;

constexpr size_t most_assignments = 8;
constexpr size_t largest_test = 200;

bool is_plain_assignment(const Statement& statement) {
  if (statement.kind != c::StatementKind::expression) return false;
  const Expression& value = *statement.value;
  return value.is(ExpressionKind::assign) && value.op == Operator::none && value.type->is_scalar() &&
         value.operands[0].is(ExpressionKind::variable) && !value.operands[0].is_in_memory &&
         !c::has_side_effects(value.operands[1]);
}

uint64_t variable_of(const Statement& assignment) { return assignment.value->operands[0].number; }

bool cannot_fault(const Expression& value) {
  return !c::reads_memory(value) && !c::contains(value, [](const Expression& part) {
    return part.op == Operator::divide || part.op == Operator::remainder || part.is(ExpressionKind::builtin) ||
           part.is(ExpressionKind::index);
  });
}

void fold(Expression& expression) {
  for (Expression& operand : expression.operands) fold(operand);
  const auto is_constant = [&](size_t operand) { return expression.operands[operand].is(ExpressionKind::integer); };
  if (expression.is(ExpressionKind::cast) && is_constant(0) &&
      (expression.type->is(c::TypeKind::integer) || expression.type->is(c::TypeKind::pointer))) {
    expression = c::make_integer(expression.type, c::extended_value(expression.operands[0]));
  } else if (expression.is(ExpressionKind::index) && is_constant(1) && expression.operands[1].number == 0) {
    expression = c::make_unary(Operator::dereference, expression.type, std::move(expression.operands[0]));
  }
}

// Rewrites a value after an assignment as the same value before it.
void substitute(Expression& expression, const Statement& assignment) {
  if (expression.is(ExpressionKind::variable) && expression.number == variable_of(assignment)) {
    const Expression& value = assignment.value->operands[1];
    expression = c::same(value.type, expression.type) ? value : c::make_cast(expression.type, value);
  } else {
    for (Expression& operand : expression.operands) substitute(operand, assignment);
  }
}

class Unrotator {
 public:
  explicit Unrotator(Graph& graph) : graph_(graph), loops_(graph), effort_(graph), before_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (const Edge& edge : graph[id].edges) {
        if (edge.to > id) before_[edge.to] = id;
      }
      const auto note = [&](const Expression& part) {
        if (part.is(ExpressionKind::variable)) last_mention_[part.number] = id;
      };
      c::walk_expressions(graph[id].statements, note);
      if (graph[id].test) c::walk(*graph[id].test, note);
    }
  }

  bool run() {
    const auto count = static_cast<NodeId>(graph_.size());
    for (NodeId header = 1; header < count; ++header) {
      if (loops_.latch(header) != no_node && graph_[header].entries == 2) unrotate(header);
    }
    return graph_.size() > count;
  }

 private:
  // The value in terms of what holds before the assignments that end this list.
  Expression before(Expression value, std::span<const Statement> statements) {
    for (size_t done = 0; done < std::min(statements.size(), most_assignments); ++done) {
      const Statement& last = statements[statements.size() - 1 - done];
      if (!is_plain_assignment(last) || c::size(value) > largest_test) break;

      substitute(value, last);
    }
    return value;
  }

  // Whether `late`, after the guard's statements and the setup, is `early` after the former alone.
  bool agree(const Expression& early, Expression late, const Node& guard, std::span<const Statement> setup) {
    if (setup.empty() && c::equal(early, late)) return true;
    if (c::has_side_effects(late) ||
        c::contains(late, [](const Expression& part) { return part.op == Operator::address_of; })) {
      return false;
    }
    late = before(std::move(late), setup);
    if (c::size(late) > largest_test) return false;

    Expression both = c::make_binary(Operator::comma, early.type, early, std::move(late));
    both = before(std::move(both), guard.statements);
    fold(both);
    return is_same_test(both.operands[0], both.operands[1]);
  }

  // Whether every path from this node stays after the last that names the variable.
  bool is_past(uint64_t variable, NodeId id) {
    if (id >= before_.size() || loops_.innermost(id) != no_node || loops_.has_side_entries()) return false;
    return id > last_mention_[variable];
  }

  bool is_dead(uint64_t variable, NodeId start) {
    std::vector<bool> is_seen(graph_.size());
    std::vector<NodeId> work{start};
    while (!work.empty()) {
      const NodeId id = work.back();
      const Node& node = graph_[id];
      work.pop_back();
      if (is_past(variable, id)) continue;
      if (!effort_.spend(2 + 2 * node.statements.size())) return false;
      const auto use = std::ranges::find_if(node.statements, [&](const Statement& statement) {
        return statement.value && c::mentions_variable(*statement.value, variable);
      });
      if (use != node.statements.end()) {
        const Expression& value = *use->value;
        const bool overwrites = value.is(ExpressionKind::assign) && value.operands[0].is(ExpressionKind::variable) &&
                                value.operands[0].number == variable && !c::reads_variable(value, variable);
        if (!overwrites) return false;
        continue;
      }
      if (node.test && c::mentions_variable(*node.test, variable)) return false;
      for (const Edge& edge : node.edges) {
        if (!is_seen[edge.to]) work.push_back(edge.to);
        is_seen[edge.to] = true;
      }
    }
    return true;
  }

  // Such as `result = 0` on the way round the loop, and `result = sum` on the way out of it.
  bool assign_alike(std::span<const Statement> early, std::span<const Statement> late, const Node& guard,
                    std::span<const Statement> setup) {
    if (late.size() > most_assignments) return false;
    return std::ranges::equal(early, late, [&](const Statement& one, const Statement& other) {
      if (!is_plain_assignment(one) || !is_plain_assignment(other) || variable_of(one) != variable_of(other))
        return false;
      const auto reads_it = [&](const Statement& any) {
        return any.value && c::reads_variable(*any.value, variable_of(one));
      };
      return std::ranges::none_of(early, reads_it) && std::ranges::none_of(late, reads_it) &&
             agree(one.value->operands[1], other.value->operands[1], guard, setup);
    });
  }

  // Whether going to `skip` does what the setup and then going to `exit` would.
  bool leads_alike(NodeId skip, NodeId exit, const Node& guard, std::span<const Statement> setup) {
    const Node& skipped = graph_[skip];
    if (skip != exit && skipped.is_return() && graph_[exit].is_return()) {
      const auto& early = skipped.statements[0].value;
      const auto& late = graph_[exit].statements[0].value;
      return early && late && agree(*early, *late, guard, setup);
    }
    const Node& left = graph_[exit];
    if (skip != exit && skipped.is_jump() && left.is_jump() && skipped.edges[0].to == left.edges[0].to) {
      return assign_alike(skipped.statements, left.statements, guard, setup) &&
             std::ranges::all_of(setup,
                                 [&](const Statement& one) { return is_dead(variable_of(one), left.edges[0].to); });
    }
    // The way round the loop may repeat some of the setup.
    std::span<const Statement> repeated;
    if (skip != exit) {
      if (!skipped.is_jump() || skipped.edges[0].to != exit) return false;
      repeated = skipped.statements;
    }
    const auto is_among = [](const Statement& one, std::span<const Statement> others) {
      return std::ranges::any_of(others, [&](const Statement& other) { return c::equal(one, other); });
    };
    const auto is_independent = [&](const Statement& one) {
      return std::ranges::none_of(setup, [&](const Statement& other) {
        return c::reads_variable(*one.value, variable_of(other)) ||
               (&one != &other && variable_of(one) == variable_of(other));
      });
    };
    return std::ranges::all_of(repeated, [&](const Statement& one) { return is_among(one, setup); }) &&
           std::ranges::all_of(setup, [&](const Statement& one) {
             return is_among(one, repeated) ? is_independent(one) : is_dead(variable_of(one), exit);
           });
  }

  // For `i != n`, where the loop only ever adds one to i at its end: `i < n` is the same, if it holds at the start.
  std::optional<Expression> as_upper_bound(Expression test, NodeId header) {
    if (test.op != Operator::not_equal) return std::nullopt;
    const Node& latch = graph_[loops_.latch(header)];
    const auto counts = [&](const Expression& counter) {
      return counter.is(ExpressionKind::variable) && std::ranges::any_of(latch.statements, [&](const Statement& step) {
               const Expression& value = *step.value;
               return value.is(ExpressionKind::assign) && value.op == Operator::add &&
                      c::equal(value.operands[0], counter) && value.operands[1].is(ExpressionKind::integer) &&
                      value.operands[1].number == 1;
             });
    };
    if (!counts(test.operands[0])) std::swap(test.operands[0], test.operands[1]);
    const Expression& counter = test.operands[0];
    const Expression& bound = test.operands[1];
    if (!counts(counter) || !counter.type->is(c::TypeKind::integer) || !bound.type->is(c::TypeKind::integer) ||
        counter.type->size < std::max<uint64_t>(4, bound.type->size) || c::has_side_effects(bound) ||
        c::reads_memory(bound) || counter.is_in_memory) {
      return std::nullopt;
    }
    size_t changes = c::mentions_variable(bound, counter.number) ? 1 : 0;
    const auto count_changes = [&](const Expression& part) {
      if (!part.is(ExpressionKind::assign) || !part.operands[0].is(ExpressionKind::variable)) return;
      if (c::mentions_variable(test, part.operands[0].number)) ++changes;
    };
    for (const NodeId member : loops_.members(header)) {
      const Node& node = graph_[member];
      if (!effort_.spend(1 + node.statements.size())) return std::nullopt;
      if (node.is_jump() && node.edges[0].to >= before_.size()) return std::nullopt;  // its test has moved
      c::walk_expressions(node.statements, count_changes);
      if (node.test) c::walk(*node.test, count_changes);
    }
    if (changes != 1 || loops_.has_side_entries()) return std::nullopt;
    test.op = Operator::less;
    return test;
  }

  void unrotate(NodeId header) {
    const NodeId latch_id = loops_.latch(header);
    const NodeId setup_id = before_[header];
    const bool has_setup = graph_[setup_id].is_jump() && graph_[setup_id].entries == 1 && setup_id != 0;
    const NodeId guard_id = has_setup ? before_[setup_id] : setup_id;
    Node& latch = graph_[latch_id];
    Node& guard = graph_[guard_id];
    if (!latch.is_branch() || !guard.is_branch()) return;
    const size_t back = latch.edges[0].to == header ? 0 : 1;
    if (loops_.contains(header, latch.edges[1 - back].to)) return;
    const size_t enter = guard.edges[0].to == (has_setup ? setup_id : header) ? 0 : 1;
    std::span<Statement> setup;
    if (has_setup) setup = graph_[setup_id].statements;
    const auto may_move = [](const Statement& one) { return is_plain_assignment(one) && cannot_fault(*one.value); };
    if (setup.size() > most_assignments || !std::ranges::all_of(setup, may_move)) return;

    const Expression early = test_for(*guard.test, enter);
    std::optional<Expression> late = test_for(*latch.test, back);
    if (!agree(early, *late, guard, setup)) {
      late = as_upper_bound(std::move(*late), header);
      if (!late || !agree(early, *late, guard, setup)) return;
    }

    if (!leads_alike(guard.edges[1 - enter].to, latch.edges[1 - back].to, guard, setup)) return;

    Node test{graph_[header].address, {}, std::move(late), std::move(latch.test_origins), std::move(latch.edges)};
    if (back == 1) std::swap(test.edges[0], test.edges[1]);
    test.terms = latch.terms;
    add_origins(test.test_origins, guard.test_origins);
    add_origins(test.edges[1].origins, guard.edges[1 - enter].origins);
    std::ranges::move(setup, std::back_inserter(guard.statements));
    if (has_setup) graph_[setup_id].statements.clear();
    for (Node* node : {&guard, &latch}) {
      node->test.reset();
      node->test_origins.clear();
      node->edges.assign(1, {static_cast<NodeId>(graph_.size())});
    }
    // The guard is no longer the only way to what it skipped to, nor the latch to its exit.
    for (const Edge& edge : test.edges) graph_[edge.to].entries = no_node;
    graph_.push_back(std::move(test));
  }

  Graph& graph_;
  const Loops loops_;
  Effort effort_;
  std::vector<NodeId> before_;  // a node with a forward edge to this one
  std::unordered_map<uint64_t, NodeId> last_mention_;
};

}  // namespace

bool unrotate_loops(Graph& graph) {
  if (!has_loop(graph) || !Unrotator(graph).run()) return false;
  normalise(graph);
  return true;
}

}  // namespace rea::native::structure
