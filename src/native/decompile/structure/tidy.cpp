#include "native/decompile/structure/tidy.h"

#include <utility>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/conditions.h"

namespace rea::native::structure {
namespace {

using c::Expression;
using c::ExpressionKind;
using c::Operator;
using c::Statement;
using c::StatementKind;
using List = std::vector<Statement>;

constexpr size_t largest_choice = 24;
constexpr size_t largest_loop_clause = 24;
constexpr size_t statements_searched = 4;

bool is_lone_if(const Statement& statement, StatementKind inner) {
  return statement.kind == StatementKind::if_else && statement.otherwise.empty() && statement.body.size() == 1 &&
         statement.body[0].kind == inner;
}

bool is_assignment(const Statement& statement) {
  return statement.kind == StatementKind::expression && statement.value->is(ExpressionKind::assign);
}

bool has_continue(const List& list) {
  return std::ranges::any_of(list, [](const Statement& statement) {
    return statement.kind == StatementKind::continue_loop ||
           (!c::is_loop(statement) && (has_continue(statement.body) || has_continue(statement.otherwise)));
  });
}

bool has_break(std::span<const Statement> list) {
  return std::ranges::any_of(list, [](const Statement& statement) {
    return statement.kind == StatementKind::break_out ||
           (statement.kind == StatementKind::if_else && (has_break(statement.body) || has_break(statement.otherwise)));
  });
}

// Then its body can stand alone.
bool repeats_only_by_goto(const Statement& loop) {
  return loop.kind == StatementKind::while_loop && !loop.body.empty() && c::is_jump(loop.body.back()) &&
         !has_continue(loop.body) && !has_break(std::span(loop.body).first(loop.body.size() - 1));
}

// `test ? one : other`, or the test alone where that is the same. It takes the test only if it succeeds.
std::optional<Expression> choose(Expression& test, const Expression& one, const Expression& other) {
  if (!one.type->is_scalar() || !c::same(one.type, other.type)) return std::nullopt;
  if (one.is(ExpressionKind::integer) && other.is(ExpressionKind::integer) && !one.type->is(c::TypeKind::pointer) &&
      one.type->enumerators.empty() && one.number <= 1 && other.number == 1 - one.number && c::is_truth_value(test)) {
    return test_for(std::move(test), other.number);
  }
  const auto is_involved = [](const Expression& value) {
    return c::has_side_effects(value) ||
           c::contains(value, [](const Expression& part) { return part.is(ExpressionKind::conditional); });
  };
  if (c::size(test) + c::size(one) + c::size(other) > largest_choice || is_involved(one) || is_involved(other)) {
    return std::nullopt;
  }
  // `x ? a : b` is shorter than `!x ? b : a`.
  const bool is_negative =
      test.op == Operator::logical_not ||
      (test.op == Operator::equal && test.operands[1].is(ExpressionKind::integer) && test.operands[1].number == 0);
  Expression choice{.kind = ExpressionKind::conditional, .type = one.type};
  choice.operands = {test_for(std::move(test), is_negative ? 1 : 0), is_negative ? other : one,
                     is_negative ? one : other};
  return choice;
}

// Replaces a branch with one of its arms.
void collapse(Statement& branch, const Statement& other_arm) {
  Statement merged = std::move(branch.body[0]);
  add_origins(merged.origins, branch.origins);
  add_origins(merged.origins, other_arm.origins);
  branch = std::move(merged);
}

void assign_by_choice(Statement& branch) {
  if (branch.kind != StatementKind::if_else || branch.body.size() != 1 || branch.otherwise.size() != 1) return;
  if (!is_assignment(branch.body[0]) || !is_assignment(branch.otherwise[0])) return;
  Expression& one = *branch.body[0].value;
  const Expression& other = *branch.otherwise[0].value;
  const Expression& target = one.operands[0];
  if (one.op != other.op || !c::equal(target, other.operands[0]) || c::has_side_effects(target)) return;
  // The target would no longer be evaluated after the test.
  const bool is_overwritten = one.op == Operator::none && target.is(ExpressionKind::variable);
  if (!is_overwritten && c::has_side_effects(*branch.value)) return;
  if (auto choice = choose(*branch.value, one.operands[1], other.operands[1])) {
    one.operands[1] = std::move(*choice);
    collapse(branch, branch.otherwise[0]);
  }
}

bool return_by_choice(Statement& branch, const Statement& next) {
  if (next.kind != StatementKind::leave || !is_lone_if(branch, StatementKind::leave)) return false;
  if (!next.value || !branch.body[0].value) return false;
  auto choice = choose(*branch.value, *branch.body[0].value, *next.value);
  if (!choice) return false;
  branch.body[0].value = std::move(choice);
  collapse(branch, next);
  return true;
}

// `x = value; return x;`
bool return_assigned(Statement& assignment, const Statement& next) {
  if (next.kind != StatementKind::leave || !next.value || !next.value->is(ExpressionKind::variable) ||
      !is_assignment(assignment))
    return false;
  std::vector<Expression>& operands = assignment.value->operands;
  if (assignment.value->op != Operator::none || !c::equal(operands[0], *next.value) ||
      !c::same(operands[0].type, operands[1].type))
    return false;
  assignment.kind = StatementKind::leave;
  assignment.value = Expression(std::move(operands[1]));
  add_origins(assignment.origins, next.origins);
  return true;
}

void take_test(Statement& loop, Statement& exit) {
  loop.value = c::negated(std::move(*exit.value));
  loop.origins = std::move(exit.origins);
}

// From `if (c) break;` at the top, which may test a value that is assigned just before.
void take_first_test(Statement& loop) {
  List& body = loop.body;
  if (body.size() > 1 && is_lone_if(body[1], StatementKind::break_out) && embed_assignment(body[0], *body[1].value)) {
    add_origins(body[1].origins, body[0].origins);
    body.erase(body.begin());
  }
  if (body.empty() || !is_lone_if(body[0], StatementKind::break_out)) return;
  take_test(loop, body[0]);
  body.erase(body.begin());
}

bool steers(const Statement& statement, const Expression& test) {
  if (!is_assignment(statement) || c::size(*statement.value) > largest_loop_clause) return false;
  const Expression& target = statement.value->operands[0];
  return target.is(ExpressionKind::variable) && c::mentions_variable(test, target.number);
}

// Whether two assignments to variables can change places, wherever those variables are kept.
bool commute(const Statement& one, const Statement& other) {
  const auto ignores = [](const Statement& statement, const Statement& neighbour) {
    if (!is_assignment(statement)) return false;
    const std::vector<Expression>& operands = statement.value->operands;
    return operands[0].is(ExpressionKind::variable) && !c::has_side_effects(operands[1]) &&
           !c::reads_memory(operands[1]) && neighbour.value &&
           !c::mentions_variable(*neighbour.value, operands[0].number);
  };
  return ignores(one, other) && ignores(other, one);
}

// Takes out the last statement that passes the test, if it can move to the end.
template <typename Test>
List take_last(List& list, const Test& test) {
  List taken;
  for (size_t passed = 0; passed < std::min(list.size(), statements_searched); ++passed) {
    const auto found = list.end() - 1 - static_cast<ptrdiff_t>(passed);
    if (!test(*found)) continue;
    if (!std::all_of(found + 1, list.end(), [&](const Statement& later) { return commute(*found, later); })) break;
    taken.push_back(std::move(*found));
    list.erase(found);
    break;
  }
  return taken;
}

// `before` holds the statements that precede the loop.
void shape_loop(Statement& loop, List& before) {
  List& body = loop.body;
  const bool continues = has_continue(body);
  if (!continues) std::ranges::move(std::exchange(loop.step, {}), std::back_inserter(body));
  if (loop.kind == StatementKind::do_loop) {
    prepend_to_test(std::exchange(loop.step, {}), *loop.value, loop.origins);
    return;
  }
  take_first_test(loop);
  if (!continues && !loop.value && !body.empty() && is_lone_if(body.back(), StatementKind::break_out)) {
    loop.kind = StatementKind::do_loop;
    take_test(loop, body.back());
    body.pop_back();
    return;
  }
  if (!continues && loop.value)
    loop.step = take_last(body, [&](const Statement& one) { return steers(one, *loop.value); });
  if (loop.step.empty()) return;
  loop.start = take_last(before, [&](const Statement& one) {
    return steers(one, loop.value ? *loop.value : *loop.step.back().value) &&
           std::ranges::any_of(loop.step, [&](const Statement& step) {
             return c::assigns_variable(*step.value, one.value->operands[0].number);
           });
  });
  if (loop.value && c::equal(loop.start, loop.step) && embed_assignment(loop.step[0], *loop.value)) {
    add_origins(loop.origins, std::exchange(loop.start, {})[0].origins);
    add_origins(loop.origins, std::exchange(loop.step, {})[0].origins);
  } else if (loop.start.empty() && !continues && !body.empty()) {
    body.push_back(std::move(loop.step[0]));
    loop.step.clear();
  } else {
    loop.kind = StatementKind::for_loop;
    loop.step[0] = in_sequence(List(loop.step));
    loop.step.resize(1);
  }
}

}  // namespace

void tidy(List& list) {
  if (list.empty()) return;
  List done;
  done.reserve(list.size());
  for (Statement& statement : list) {
    tidy(statement.body);
    tidy(statement.otherwise);
    if (repeats_only_by_goto(statement)) {
      if (statement.body.back().kind == StatementKind::break_out) statement.body.pop_back();
      std::ranges::move(statement.body, std::back_inserter(done));
      continue;
    }
    if (c::is_loop(statement)) shape_loop(statement, done);
    assign_by_choice(statement);
    done.push_back(std::move(statement));
    for (const auto merge : {return_assigned, return_by_choice}) {
      if (done.size() > 1 && merge(done[done.size() - 2], done.back())) done.pop_back();
    }
  }
  list = std::move(done);
}

}  // namespace rea::native::structure
