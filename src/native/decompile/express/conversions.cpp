#include "native/decompile/express/conversions.h"

namespace rea::native::decompile {
namespace {

bool is_integer_cast(const Expression& value) {
  return value.is(Kind::cast) && value.type->is(c::TypeKind::integer) && is_integer(value.operands[0].type);
}
bool is_widening(const Expression& value) {
  return is_integer_cast(value) && value.operands[0].type->size < value.type->size;
}
Expression inside(Expression cast) { return std::move(cast.operands[0]); }

void shrink_constant(Expression& constant, c::Type beside) {
  if (!constant.is(Kind::integer)) return;
  const int64_t number =
      c::extended_value(c::make_integer(c::integer_type(constant.type->size, true), constant.number));
  const bool is_plain =
      number >= (beside->is_signed || beside->size < 4 ? INT32_MIN + 1 : -4096) && number <= INT32_MAX;
  const bool is_character = constant.is_character;
  if (!beside->enumerators.empty() && beside->size == constant.type->size) {
    constant.type = beside;
  } else if (is_plain && constant.type->size >= 4 &&
             (beside->size == constant.type->size || constant.type->size == 4)) {
    constant = c::make_integer(int_type(), number);
  } else if (beside->size == constant.type->size && beside->is(c::TypeKind::integer)) {
    constant.type = c::integer_type(beside->size, beside->is_signed);
  }
  constant.is_character = is_character;
}

}  // namespace

Expression make(Kind kind, c::Type type, std::vector<Expression> operands, uint64_t number) {
  return {.kind = kind, .type = type, .operands = std::move(operands), .number = number};
}

Expression silently(c::Type type, Expression value) {
  if (c::same(type, value.type)) return value;
  const bool keeps_bits = value.is(Kind::cast) && value.is_silent_cast &&
                          value.operands[0].type->size == value.type->size && value.type->size == type->size &&
                          !value.type->is(c::TypeKind::boolean) && !value.type->is(c::TypeKind::floating) &&
                          !value.operands[0].type->is(c::TypeKind::floating);
  if (keeps_bits) return silently(type, inside(std::move(value)));
  Expression cast = c::make_cast(type, std::move(value));
  cast.is_silent_cast = true;
  return cast;
}

Expression with_type(c::Type type, Expression value) {
  if (c::same(type, value.type)) return value;
  const bool wants_float = type->is(c::TypeKind::floating);
  if (value.is(Kind::undefined) || value.is(Kind::integer) || value.is(Kind::floating)) {
    if (!value.is(Kind::undefined)) value.kind = wants_float ? Kind::floating : Kind::integer;
    value.type = type;
    return value;
  }
  if (wants_float == value.type->is(c::TypeKind::floating)) {
    const bool is_only_a_view = !is_integer(type) || !is_integer(value.type) || type->is(c::TypeKind::boolean) ||
                                value.type->is(c::TypeKind::boolean);
    return is_only_a_view ? silently(type, std::move(value)) : resized(type, std::move(value));
  }
  if (value.is(Kind::reinterpret)) return with_type(type, inside(std::move(value)));
  const c::Type bits = c::integer_type(type->size, false);
  if (wants_float)
    return make(Kind::reinterpret, type,
                list(is_integer(value.type) ? std::move(value) : silently(bits, std::move(value))));
  return type->is(c::TypeKind::integer) ? make(Kind::reinterpret, type, list(std::move(value)))
                                        : silently(type, make(Kind::reinterpret, bits, list(std::move(value))));
}

Expression loosened(Expression value, uint64_t size) {
  while (is_integer_cast(value) && value.type->size >= size && value.operands[0].type->size >= size)
    value = inside(std::move(value));
  return value;
}

Expression resized(c::Type type, Expression value) {
  if (value.is(Kind::integer)) return c::make_integer(type, c::extended_value(value));
  value = loosened(std::move(value), type->size);
  if (value.is(Kind::cast) && value.type->size >= type->size &&
      (is_widening(value) || (value.type->size == type->size && is_pointer(value.operands[0].type)))) {
    value.type = type;
    return value;
  }
  return c::same(type, value.type) ? std::move(value) : c::make_cast(type, std::move(value));
}

Expression unpromoted(Expression value) {
  return is_widening(value) && value.type->size == 4 && value.type->is_signed ? inside(std::move(value))
                                                                              : std::move(value);
}

Expression for_assignment(c::Type type, Expression value) {
  if (type->is(c::TypeKind::floating) && value.is(Kind::cast) && value.type->is(c::TypeKind::floating) &&
      value.operands[0].type->is(c::TypeKind::floating))
    value.is_silent_cast = true;
  if (!type->is(c::TypeKind::integer) || !is_integer(value.type) || value.is(Kind::integer))
    return with_type(type, std::move(value));
  value = loosened(std::move(value), type->size);
  if (is_widening(value)) value.is_silent_cast = true;
  return value;
}

void balance(Expression& left, Expression& right) {
  left = unpromoted(std::move(left));
  right = unpromoted(std::move(right));
  const auto implies = [](const Expression& wide, const Expression& cast) {
    return is_widening(cast) && cast.type->size == 8 && !wide.is(Kind::integer) &&
           (cast.type->is_signed || !wide.type->is_signed);
  };
  if (implies(left, right)) {
    right = inside(std::move(right));
  } else if (implies(right, left)) {
    left = inside(std::move(left));
  }
  if (left.is(Kind::integer) && right.is(Kind::integer)) return;
  shrink_constant(left, right.type);
  shrink_constant(right, left.type);
}

c::Type common_type(c::Type left, c::Type right) {
  const uint64_t size = std::max<uint64_t>({4, left->size, right->size});
  const auto is_unsigned = [&](c::Type type) { return type->size == size && !type->is_signed; };
  return c::integer_type(size, !is_unsigned(left) && !is_unsigned(right));
}

}  // namespace rea::native::decompile
