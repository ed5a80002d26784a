#include <bit>

#include "native/decompile/express/writer.h"

namespace rea::native::decompile {

using namespace ssa;
using c::Operator;

namespace {

c::Type sized(Value node, bool is_signed) { return c::integer_type(std::max(node->width / 8, 1), is_signed); }
Expression number(int64_t value) { return c::make_integer(int_type(), value); }

// C works on nothing narrower than an int.
Expression at_width(Value node, Expression result) {
  if (result.type->size == node->width / 8U) return result;
  Expression cut = c::make_cast(sized(node, false), std::move(result));
  cut.is_silent_cast = node->is(Op::lshr) || node->is(Op::udiv) || node->is(Op::urem);
  return cut;
}

Expression binary(Operator op, Expression left, Expression right) {
  const c::Type type = common_type(left.type, right.type);
  return c::make_binary(op, type, std::move(left), std::move(right));
}

// A pointer that is added to or multiplied must show that it is taken as a number.
Expression shown(Expression value) {
  if (value.is(Kind::cast) && is_pointer(value.operands[0].type) && value.operands[0].type->target->size > 1)
    value.is_silent_cast = false;
  return value;
}

}  // namespace

Expression Writer::with_sign(Value node, bool is_signed) {
  Expression written = integer(node);
  const bool is_promoted_alike = node->is_non_negative() && (node->width < 32 || !is_signed);
  if (written.type->is_signed == is_signed || written.type->is(c::TypeKind::boolean) ||
      (is_promoted_alike && !written.is(Kind::integer)))
    return written;
  return with_type(sized(node, is_signed), std::move(written));
}

std::pair<Expression, Expression> Writer::with_sign(Value left, Value right, bool is_signed) {
  // One unsigned operand makes the other so.
  const bool converts = !is_signed && left->width >= 32;
  Expression one = converts ? integer(left) : with_sign(left, is_signed);
  Expression other = converts ? integer(right) : with_sign(right, is_signed);
  const auto is_unsigned = [](const Expression& value) { return !value.type->is_signed && !value.is(Kind::integer); };
  if (converts && !is_unsigned(one) && !is_unsigned(other) && !(left->is_non_negative() && right->is_non_negative())) {
    Expression& changed = one.is(Kind::integer) || (!other.is(Kind::integer) && other.is(Kind::cast)) ? other : one;
    changed = with_type(sized(left, false), std::move(changed));
  }
  balance(one, other);
  return {std::move(one), std::move(other)};
}

Expression Writer::arithmetic(Operator op, Value node) {
  const bool is_sum = op == Operator::add || op == Operator::subtract || op == Operator::multiply;
  const auto operand = [&](Value value) {
    const bool moves_bits =
        !is_sum && value->is_by_constant(Op::mul) && std::has_single_bit(value->number()) && !schedule_.names(value);
    return moves_bits ? shift(value, number(std::countr_zero(value->number()))) : integer(value);
  };
  Expression left = operand(node->in[0]);
  Expression right = operand(node->in[1]);
  if (op == Operator::add && node->in[1]->is_constant() && node->in[1]->signed_immediate() < 0 &&
      node->number() != sign_bit(node->width) && node->in[1]->signed_immediate() > -0x10000000) {
    op = Operator::subtract;
    right = c::make_integer(right.type, -node->number());
  }
  if (node->width < 32) {
    if (right.is(Kind::integer)) right = number(static_cast<int64_t>(right.number));
    if (node->width == 8 && is_sum && right.number >= '0' && right.number <= 'z' && op == Operator::subtract)
      right = mark_character(std::move(right), sized(node, true));
    const auto loose = [&](Expression value) { return unpromoted(loosened(std::move(value), node->width / 8)); };
    left = loose(std::move(left));
    right = loose(std::move(right));
    const auto is_small = [&](const Expression& value) {
      return value.is(Kind::integer) || (!value.type->is_signed && value.type->size * 8 <= node->width);
    };
    const bool loses_nothing =
        op == Operator::bit_and ? is_small(left) || is_small(right) : !is_sum && is_small(left) && is_small(right);
    Expression cut = c::make_cast(sized(node, false), binary(op, std::move(left), std::move(right)));
    cut.is_silent_cast = loses_nothing;
    return cut;
  }
  if (is_sum) std::tie(left, right) = std::pair(shown(std::move(left)), shown(std::move(right)));
  balance(left, right);
  return binary(op, std::move(left), std::move(right));
}

Expression Writer::ordered_arithmetic(Operator op, Value node, bool is_signed) {
  auto [left, right] = with_sign(node->in[0], node->in[1], is_signed);
  return at_width(node, binary(op, shown(std::move(left)), std::move(right)));
}

Expression Writer::shift(Value node, Expression count) {
  const bool is_right = node->is(Op::lshr) || node->is(Op::ashr);
  Expression left = unpromoted(is_right ? with_sign(node->in[0], node->is(Op::ashr)) : integer(node->in[0]));
  const c::Type type = common_type(left.type, left.type);
  return at_width(node, c::make_binary(is_right ? Operator::shift_right : Operator::shift_left, type, std::move(left),
                                       std::move(count)));
}

Expression Writer::variable_shift(Value node) {
  Value count = node->in[1];
  const unsigned limit = std::max<unsigned>(node->width, 32);
  // The mask is the machine's own, which the source did not have and the same machine will put back.
  const bool is_masked = count->is_by_constant(Op::bit_and) && count->number() == limit - 1 &&
                         limit <= draft_.graph.word && !schedule_.names(count);
  // ARM takes the low byte. Where a count is n - 32 or 32 - n, the code relies on what a large one does.
  const bool is_arm = subject_.image.architecture == Architecture::arm;
  Value whole = count->is(Op::extract) && count->immediate == 0 && !schedule_.names(count) ? count->in[0] : count;
  const auto is_from_width = [](Value operand) { return operand->equals(32) || operand->equals(-32); };
  if (is_arm && node->width == 32 && count->width == 8 && whole->width <= 32 &&
      std::ranges::none_of(whole->in, is_from_width))
    return shift(node, unpromoted(integer(whole)));
  if (is_masked && !is_arm) return shift(node, unpromoted(loosened(integer(count->in[0]), 1)));
  if (count->possible < limit && count->is(Op::extract) && count->immediate == 0 && count->in[0]->possible < limit &&
      !schedule_.names(count))
    return shift(node, integer(count->in[0]));
  Expression amount = unpromoted(with_sign(count, false));
  if (count->possible < limit) return shift(node, std::move(amount));
  if (c::has_side_effects(amount) || node->in[0]->writes())
    return builtin(node->op, sized(node, node->is(Op::ashr)), list(integer(node->in[0]), std::move(amount)));
  Expression fits = c::make_binary(Operator::less, c::bool_type(), amount, number(limit));
  if (node->is(Op::ashr))
    return shift(node, make(Kind::conditional, common_type(amount.type, int_type()),
                            list(std::move(fits), amount, number(limit - 1))));
  Expression shifted = shift(node, std::move(amount));
  const c::Type type = common_type(shifted.type, int_type());
  return at_width(node, make(Kind::conditional, type, list(std::move(fits), std::move(shifted), number(0))));
}

// x - '0' <= 9, unsigned, reads better as two bounds.
std::optional<Expression> Writer::range_check(Value sum, Operator op, Value limit) {
  if (!limit->is_constant() || !sum->is_by_constant(Op::add) || schedule_.names(sum) || !schedule_.names(sum->in[0]) ||
      traits_.of(sum).is_pointer)
    return std::nullopt;
  const uint64_t first = -sum->number() & ones(sum->width);
  const uint64_t length = limit->immediate - (op == Operator::less || op == Operator::greater_equal ? 1 : 0);
  if (first >= sign_bit(sum->width) || length >= sign_bit(sum->width) - first) return std::nullopt;
  const auto bound = [&](Operator side, uint64_t number) {
    Expression tested = integer(sum->in[0]);
    Expression constant =
        mark_character(c::make_integer(number > INT32_MAX ? tested.type : int_type(), number), tested.type);
    return c::make_binary(side, c::bool_type(), std::move(tested), std::move(constant));
  };
  Expression within = c::make_binary(Operator::logical_and, c::bool_type(), bound(Operator::greater_equal, first),
                                     bound(Operator::less_equal, first + length));
  return op == Operator::less || op == Operator::less_equal ? std::move(within) : c::negated(std::move(within));
}

Expression Writer::comparison(Value node) {
  Value left = node->in[0];
  Value right = node->in[1];
  const bool is_equality = node->is(Op::eq) || node->is(Op::ne);
  const bool is_signed = node->is(Op::slt) || node->is(Op::sle);
  Operator op = is_equality                              ? (node->is(Op::eq) ? Operator::equal : Operator::not_equal)
                : node->is(Op::ult) || node->is(Op::slt) ? Operator::less
                                                         : Operator::less_equal;
  if (left->is_constant() || (!is_equality && right->is(Op::phi) && !left->is(Op::phi))) {
    std::swap(left, right);
    op = c::mirrored(op);
  }
  if (auto range = !is_equality && !is_signed ? range_check(left, op, right) : std::nullopt) return std::move(*range);
  Expression one, other;
  if (!is_signed && (traits_.of(left).is_pointer || traits_.of(right).is_pointer) && left->width == draft_.graph.word) {
    one = value(left);
    if (!is_pointer(one.type)) one = with_type(typing_.text(), std::move(one));
    other = with_type(one.type, value(right));
  } else if (is_equality) {
    one = is_narrow_pattern(right) ? with_sign(left, false) : integer(left);
    other = integer(right);
    if (left->width < 32) other = with_type(sized(left, one.type->is_signed), std::move(other));
    balance(one, other);
  } else {
    std::tie(one, other) = with_sign(left, right, is_signed);
  }
  if (is_signed && right->equals(UINT64_MAX) && (op == Operator::greater || op == Operator::less_equal)) {
    op = op == Operator::greater ? Operator::greater_equal : Operator::less;
    other = number(0);
  }
  if (!one.is(Kind::member)) other = mark_character(std::move(other), one.type);
  return c::make_binary(op, c::bool_type(), std::move(one), std::move(other));
}

Expression Writer::part(Value node) {
  Value whole = node->in[0];
  if (whole->width == 80) {
    const bool is_upper = node->immediate >= 64;
    if (!is_upper && node->immediate + node->width > 64)
      return builtin(node->op, sized(node, false), list(value(whole)), node->immediate);
    Expression half = builtin(node->op, c::integer_type(is_upper ? 2 : 8, false), list(value(whole)));
    half.number = is_upper ? 64 : 0;
    const c::Type type = common_type(half.type, int_type());
    if (node->immediate % 64 != 0)
      half = c::make_binary(Operator::shift_right, type, std::move(half),
                            number(static_cast<int64_t>(node->immediate % 64)));
    return resized(sized(node, false), std::move(half));
  }
  Expression bits = integer(whole);
  const c::Type type = common_type(bits.type, int_type());
  if (node->immediate != 0)
    bits = c::make_binary(Operator::shift_right, type, std::move(bits), number(static_cast<int64_t>(node->immediate)));
  if (node->width == 1)
    return c::make_binary(Operator::not_equal, c::bool_type(), binary(Operator::bit_and, std::move(bits), number(1)),
                          number(0));
  return resized(sized(node, traits_.of(node).sign_votes >= 0), std::move(bits));
}

Expression Writer::insertion(Value node) {
  Value whole = node->in[0];
  Value inserted = node->in[1];
  if (node->width == 80) {
    return builtin(node->op, c::float_type(10),
                   list(value(whole), resized(sized(inserted, false), with_sign(inserted, false))), node->immediate);
  }
  const c::Type type = c::integer_type(std::clamp(node->width / 8, 4, 8), false);
  const uint64_t field = ones(inserted->width) << node->immediate;
  Expression rest = integer(whole);
  if ((whole->possible & field) != 0) rest = binary(Operator::bit_and, std::move(rest), c::make_integer(type, ~field));
  Expression placed = resized(type, with_sign(inserted, false));
  if (node->immediate != 0)
    placed =
        c::make_binary(Operator::shift_left, type, std::move(placed), number(static_cast<int64_t>(node->immediate)));
  if (whole->possible != 0) {
    balance(rest, placed);
    placed = binary(Operator::bit_or, std::move(rest), std::move(placed));
  }
  return at_width(node, std::move(placed));
}

Expression Writer::choice(Value node) {
  Expression test = value(node->in[0]);
  for (size_t side = 1; node->width == 1 && side <= 2; ++side) {
    if (!node->in[side]->is_constant()) continue;
    const bool is_or = node->in[side]->immediate != 0;
    return c::make_binary(is_or ? Operator::logical_or : Operator::logical_and, c::bool_type(),
                          is_or == (side == 1) ? std::move(test) : c::negated(std::move(test)),
                          value(node->in[3 - side]));
  }
  c::Type type = typing_.of(node);
  Expression yes = is_integer(type) ? integer(node->in[1]) : with_type(type, value(node->in[1]));
  Expression no = is_integer(type) ? integer(node->in[2]) : with_type(type, value(node->in[2]));
  if (node->width != 1 && is_integer(type)) {
    balance(yes, no);
    type = common_type(yes.type, no.type);
  }
  Expression chosen = make(Kind::conditional, type, list(std::move(test), std::move(yes), std::move(no)));
  return node->width == 1 || !is_integer(type) ? std::move(chosen) : at_width(node, std::move(chosen));
}

Expression Writer::floating(Value node) { return with_type(c::float_type(node->width / 8), value(node)); }

Expression Writer::float_operation(Value node) {
  const c::Type type = gives_float(node->op) ? c::float_type(node->width / 8) : c::bool_type();
  const auto infix = [&](Operator op) {
    Expression left = floating(node->in[0]);
    Expression right = floating(node->in[1]);
    if (c::is_comparison(op) && node->in[0]->is_constant())
      return c::make_binary(c::mirrored(op), type, std::move(right), std::move(left));
    return c::make_binary(op, type, std::move(left), std::move(right));
  };
  // On x87 every float is widened to be worked on, which says nothing of the source.
  const auto converted = [&](Expression value) {
    Expression cast = c::make_cast(type, std::move(value));
    cast.is_silent_cast = node->is(Op::fconvert) && std::max(node->width, node->in[0]->width) == 80 &&
                          subject_.abi.returns_floats_extended;
    return cast;
  };
  switch (node->op) {
    case Op::fadd:
      return infix(Operator::add);
    case Op::fsub:
      return infix(Operator::subtract);
    case Op::fmul:
      return infix(Operator::multiply);
    case Op::fdiv:
      return infix(Operator::divide);
    case Op::feq:
      return infix(Operator::equal);
    case Op::flt:
      return infix(Operator::less);
    case Op::fle:
      return infix(Operator::less_equal);
    case Op::fneg:
      return c::make_unary(Operator::negate, type, floating(node->in[0]));
    case Op::fconvert:
      return converted(floating(node->in[0]));
    case Op::from_signed:
    case Op::from_unsigned:
      return converted(unpromoted(with_sign(node->in[0], node->is(Op::from_signed))));
    case Op::to_signed:
    case Op::to_unsigned:
      return c::make_cast(sized(node, node->is(Op::to_signed)), floating(node->in[0]));
    default:
      break;
  }
  std::vector<Expression> operands;
  for (Value operand : node->in) operands.push_back(operand->width == 8 ? integer(operand) : floating(operand));
  return builtin(node->op, type, std::move(operands));
}

Expression Writer::operation(Value node) {
  const auto logical = [&](Operator op) {
    Expression left = value(node->in[0]);
    return c::make_binary(op, c::bool_type(), std::move(left), value(node->in[1]));
  };
  const auto prefix = [&](Operator op) {
    Expression operand = unpromoted(shown(integer(node->in[0])));
    const c::Type type = common_type(operand.type, int_type());
    return at_width(node, c::make_unary(op, type, std::move(operand)));
  };
  if (changes_sign_only(node) && typing_.of(node)->is(c::TypeKind::floating)) {
    if (node->is(Op::bit_xor)) return c::make_unary(Operator::negate, typing_.of(node), floating(node->in[0]));
    return builtin(Op::fabs, typing_.of(node), list(floating(node->in[0])));
  }
  if (node->op >= Op::fadd) return float_operation(node);
  if (ir::info(node->op).shape == ir::Shape::compare) return comparison(node);
  switch (node->op) {
    case Op::add:
    case Op::sub:
      if (node->width == draft_.graph.word && traits_.of(node).is_pointer) return pointer_sum(node);
      return arithmetic(node->is(Op::add) ? Operator::add : Operator::subtract, node);
    case Op::mul:
      if (node->in[1]->is_constant() && std::has_single_bit(node->number()) && node->number() > 16)
        return shift(node, number(std::countr_zero(node->number())));
      return arithmetic(Operator::multiply, node);
    case Op::bit_and:
      return node->width == 1 ? logical(Operator::logical_and) : arithmetic(Operator::bit_and, node);
    case Op::bit_or:
      return node->width == 1 ? logical(Operator::logical_or) : arithmetic(Operator::bit_or, node);
    case Op::bit_xor:
      return node->width == 1 ? logical(Operator::not_equal) : arithmetic(Operator::bit_xor, node);
    case Op::bit_not:
      return node->width == 1 ? c::negated(value(node->in[0])) : prefix(Operator::complement);
    case Op::neg:
      return prefix(Operator::negate);
    case Op::udiv:
    case Op::sdiv:
      return ordered_arithmetic(Operator::divide, node, node->is(Op::sdiv));
    case Op::urem:
    case Op::srem:
      return ordered_arithmetic(Operator::remainder, node, node->is(Op::srem));
    case Op::shl:
    case Op::lshr:
    case Op::ashr:
      return node->in[1]->is_constant() && node->number() < node->width
                 ? shift(node, number(static_cast<int64_t>(node->number())))
                 : variable_shift(node);
    case Op::zext:
    case Op::sext:
      if (node->in[0]->width == 1 && node->is(Op::sext))
        return resized(sized(node, true), c::make_unary(Operator::negate, int_type(), value(node->in[0])));
      return c::make_cast(sized(node, true), with_sign(node->in[0], node->is(Op::sext)));
    case Op::extract:
      return part(node);
    case Op::insert:
      return insertion(node);
    case Op::select:
      return choice(node);
    default:
      break;
  }
  std::vector<Expression> operands;
  const bool is_signed = node->is(Op::smul_high) || node->is(Op::sdiv_wide) || node->is(Op::srem_wide);
  for (Value operand : node->in) operands.push_back(for_assignment(sized(operand, is_signed), integer(operand)));
  return builtin(node->op, sized(node, is_signed), std::move(operands));
}

}  // namespace rea::native::decompile
