#include "native/decompile/c/file/wrapping.h"

#include "native/decompile/c/algebra.h"

namespace rea::native::c {
namespace {

bool can_overflow(const Expression& expression) {
  using enum Operator;
  const Operator op = expression.op;
  const auto is_integral = [](const Expression& operand) {
    return operand.type->is(TypeKind::integer) || operand.type->is(TypeKind::boolean);
  };
  return (op == add || op == subtract || op == multiply || op == negate) && expression.type->is_signed &&
         expression.type->size >= 4 && std::ranges::all_of(expression.operands, is_integral);
}

// Whether it is unsigned arithmetic that only a cast makes signed.
bool hides_unsigned(const Expression& operand, Type type) {
  return operand.is(ExpressionKind::cast) && operand.type->size == type->size && same(operand.operands[0].type, type);
}

void rewrite(Expression& expression, bool is_value_used) {
  const bool only_stores = expression.is(ExpressionKind::assign) && !is_value_used;
  for (Expression& operand : expression.operands) rewrite(operand, !only_stores);
  if (!is_value_used || !can_overflow(expression)) return;

  const Type original = expression.type;
  Expression& last = expression.operands.back();
  const Type type = integer_type(std::max(original->size, last.type->size), false);
  if (expression.is(ExpressionKind::assign)) {
    last = make_cast(type, std::move(last));
    return;
  }
  // One unsigned operand is enough.
  bool is_unsigned = false;
  for (Expression& operand : expression.operands) {
    if (!hides_unsigned(operand, type)) continue;
    operand = Expression(std::move(operand.operands[0]));
    is_unsigned = true;
  }
  if (!is_unsigned && last.is(ExpressionKind::integer) && extended_value(last) >= 0) {
    last = make_integer(type, last.number);
  } else if (!is_unsigned) {
    expression.operands[0] = make_cast(type, std::move(expression.operands[0]));
  }
  expression.type = type;
  expression = make_cast(original, std::move(expression));
}

}  // namespace

void make_wrapping_explicit(std::vector<Statement>& body) {
  walk_statements(body, [](Statement& statement) {
    if (statement.value) rewrite(*statement.value, statement.kind != StatementKind::expression);
  });
}

}  // namespace rea::native::c
