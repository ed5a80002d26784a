#include "native/decompile/c/algebra.h"

#include <utility>

namespace rea::native::c {
namespace {

bool is_variable(const Expression& expression, uint64_t variable) {
  return expression.is(ExpressionKind::variable) && expression.number == variable;
}

// A member or an element, reached with no pointer, lies within its first operand.
bool is_part_of_operand(const Expression& expression) {
  return (expression.is(ExpressionKind::member) || expression.is(ExpressionKind::index)) &&
         !expression.operands[0].type->is(TypeKind::pointer);
}

bool touches_machine(const Expression& expression) {
  if (expression.is(ExpressionKind::builtin)) return ir::info(expression.operation).effect != ir::Effect::none;
  return expression.is(ExpressionKind::call) || expression.is(ExpressionKind::intrinsic);
}

Operator opposite(Operator comparison) {
  using enum Operator;
  switch (comparison) {
    case less:
      return greater_equal;
    case less_equal:
      return greater;
    case greater:
      return less_equal;
    case greater_equal:
      return less;
    case equal:
      return not_equal;
    default:
      return equal;
  }
}

bool has_opposite(const Expression& comparison) {
  return comparison.op == Operator::equal || comparison.op == Operator::not_equal ||
         std::ranges::none_of(comparison.operands,
                              [](const Expression& operand) { return operand.type->is(TypeKind::floating); });
}

}  // namespace

Expression make_integer(Type type, uint64_t value) {
  const uint64_t mask = type->size >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * type->size) - 1;
  return {.kind = ExpressionKind::integer, .type = type, .number = value & mask};
}

Expression make_unary(Operator op, Type type, Expression operand) {
  Expression result{.kind = ExpressionKind::unary, .type = type, .op = op};
  result.operands.push_back(std::move(operand));
  return result;
}

Expression make_binary(Operator op, Type type, Expression left, Expression right) {
  Expression result{.kind = ExpressionKind::binary, .type = type, .op = op};
  result.operands.reserve(2);
  result.operands.push_back(std::move(left));
  result.operands.push_back(std::move(right));
  return result;
}

Expression make_assign(Expression target, Expression value) {
  const Type type = target.type;
  Expression result = make_binary(Operator::none, type, std::move(target), std::move(value));
  result.kind = ExpressionKind::assign;
  return result;
}

Expression make_cast(Type type, Expression operand) {
  Expression result = make_unary(Operator::none, type, std::move(operand));
  result.kind = ExpressionKind::cast;
  return result;
}

bool equal(const Expression& one, const Expression& other) {
  return one.kind == other.kind && one.number == other.number && one.op == other.op &&
         one.operation == other.operation && one.text == other.text && same(one.type, other.type) &&
         std::ranges::equal(one.operands, other.operands,
                            [](const Expression& left, const Expression& right) { return equal(left, right); });
}

bool equal(const Statement& one, const Statement& other) {
  return one.kind == other.kind && one.value.has_value() == other.value.has_value() &&
         (!one.value || equal(*one.value, *other.value)) && one.label == other.label &&
         one.label_copy == other.label_copy && equal(one.start, other.start) && equal(one.step, other.step) &&
         equal(one.body, other.body) && equal(one.otherwise, other.otherwise);
}

bool equal(std::span<const Statement> one, std::span<const Statement> other) {
  return std::ranges::equal(one, other,
                            [](const Statement& left, const Statement& right) { return equal(left, right); });
}

uint64_t hash(const Expression& expression) {
  uint64_t result = 0;
  walk(expression, [&](const Expression& part) {
    result ^= part.number * 1024 + uint64_t{std::to_underlying(part.kind)} * 32 + std::to_underlying(part.op);
    result = (result ^ result >> 29) * 0x9e3779b97f4a7c15;
  });
  return result;
}

size_t size(const Expression& expression) {
  if (expression.is_speculative) return 0;
  size_t total = expression.is_silent_cast ? 0 : 1;
  for (const Expression& operand : expression.operands) total += size(operand);
  return total;
}

size_t size(std::span<const Statement> statements) {
  size_t total = 0;
  walk_statements(statements, [&](const Statement& statement) {
    if (statement.kind != StatementKind::unreachable) total += 1 + (statement.value ? size(*statement.value) : 0);
  });
  return total;
}

bool has_side_effects(const Expression& expression) {
  return contains(expression,
                  [](const Expression& part) { return part.is(ExpressionKind::assign) || touches_machine(part); });
}

bool reads_memory(const Expression& expression) {
  return contains(expression, [](const Expression& part) {
    switch (part.kind) {
      case ExpressionKind::global:
      case ExpressionKind::import:
        return !part.type->is(TypeKind::function);
      case ExpressionKind::member:
      case ExpressionKind::index:
        return !is_part_of_operand(part);
      default:
        return part.is_in_memory || part.op == Operator::dereference || touches_machine(part);
    }
  });
}

bool mentions_variable(const Expression& expression, uint64_t variable) {
  return contains(expression, [&](const Expression& part) { return is_variable(part, variable); });
}

bool reads_variable(const Expression& expression, uint64_t variable) {
  if (expression.is(ExpressionKind::assign) && expression.op == Operator::none &&
      is_variable(expression.operands[0], variable)) {
    return reads_variable(expression.operands[1], variable);
  }
  return is_variable(expression, variable) || std::ranges::any_of(expression.operands, [&](const Expression& operand) {
           return reads_variable(operand, variable);
         });
}

bool assigns_variable(const Expression& expression, uint64_t variable) {
  return contains(expression, [&](const Expression& part) {
    if (!part.is(ExpressionKind::assign)) return false;
    const Expression* target = part.operands.data();
    while (is_part_of_operand(*target)) target = target->operands.data();
    return is_variable(*target, variable);
  });
}

bool is_comparison(Operator op) { return op >= Operator::less && op <= Operator::not_equal; }

bool is_truth_value(const Expression& expression) {
  const Operator op = expression.op;
  if (op == Operator::comma) return is_truth_value(expression.operands[1]);
  return expression.type->is(TypeKind::boolean) || is_comparison(op) || op == Operator::logical_not ||
         op == Operator::logical_and || op == Operator::logical_or;
}

Operator mirrored(Operator comparison) {
  using enum Operator;
  switch (comparison) {
    case less:
      return greater;
    case less_equal:
      return greater_equal;
    case greater:
      return less;
    case greater_equal:
      return less_equal;
    default:
      return comparison;
  }
}

Expression negated(Expression test) {
  if (is_comparison(test.op) && has_opposite(test)) {
    test.op = opposite(test.op);
  } else if (test.op == Operator::logical_and || test.op == Operator::logical_or) {
    test.op = test.op == Operator::logical_and ? Operator::logical_or : Operator::logical_and;
    for (Expression& operand : test.operands) operand = negated(std::move(operand));
  } else if (test.op == Operator::comma) {
    test.operands[1] = negated(std::move(test.operands[1]));
    test.type = test.operands[1].type;
  } else if (test.op == Operator::logical_not && is_truth_value(test.operands[0])) {
    return std::move(test.operands[0]);
  } else if (test.is(ExpressionKind::integer)) {
    test.number = test.number == 0 ? 1 : 0;
  } else {
    return make_unary(Operator::logical_not, bool_type(), std::move(test));
  }
  return test;
}

int64_t extended_value(const Expression& integer) {
  const uint64_t spare = integer.type->is_signed && integer.type->size < 8 ? 64 - 8 * integer.type->size : 0;
  return static_cast<int64_t>(integer.number << spare) >> spare;
}

bool is_jump(const Statement& statement) {
  using enum StatementKind;
  const StatementKind kind = statement.kind;
  return kind == leave || kind == break_out || kind == continue_loop || kind == go_to || kind == unreachable;
}

bool is_loop(const Statement& statement) {
  using enum StatementKind;
  return statement.kind == while_loop || statement.kind == do_loop || statement.kind == for_loop;
}

}  // namespace rea::native::c
