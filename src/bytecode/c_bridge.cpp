#include "bytecode/c_bridge.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "bytecode/conversions.h"
#include "native/decompile/c/algebra.h"

namespace rea::bytecode {
namespace {

namespace c = native::c;
using c::ExpressionKind;
using c::Operator;

constexpr std::string_view step_mark = "step";

constexpr std::array<std::pair<Op, Operator>, 22> operators{{
    {Op::negate, Operator::negate},
    {Op::complement, Operator::complement},
    {Op::logical_not, Operator::logical_not},
    {Op::add, Operator::add},
    {Op::subtract, Operator::subtract},
    {Op::multiply, Operator::multiply},
    {Op::divide, Operator::divide},
    {Op::remainder, Operator::remainder},
    {Op::shift_left, Operator::shift_left},
    {Op::shift_right, Operator::shift_right},
    {Op::bit_and, Operator::bit_and},
    {Op::bit_or, Operator::bit_or},
    {Op::bit_xor, Operator::bit_xor},
    {Op::equal, Operator::equal},
    {Op::not_equal, Operator::not_equal},
    {Op::less, Operator::less},
    {Op::less_equal, Operator::less_equal},
    {Op::greater, Operator::greater},
    {Op::greater_equal, Operator::greater_equal},
    {Op::logical_and, Operator::logical_and},
    {Op::logical_or, Operator::logical_or},
    {Op::sequence, Operator::comma},
}};

Operator operator_for(Op op) {
  const auto* found = std::ranges::find(operators, op, &std::pair<Op, Operator>::first);
  return found == operators.end() ? Operator::none : found->second;
}

Op op_for(Operator op) { return std::ranges::find(operators, op, &std::pair<Op, Operator>::second)->first; }

c::TypeNode node_for(Kind kind) {
  if (is_integer(kind))
    return {.kind = c::TypeKind::integer, .size = bits_of(kind) / 8, .is_signed = !is_unsigned(kind)};
  if (is_float(kind)) return {.kind = c::TypeKind::floating, .size = kind == Kind::float32 ? 4U : 8U};
  if (kind == Kind::reference) return {.kind = c::TypeKind::pointer, .size = 8, .target = c::void_type()};
  return {.kind = c::TypeKind::record};
}

bool has_like_in_c(const Value& value) {
  if (value.effect != Effect::none || value.is_unsigned) return false;
  if (value.is(Op::cast)) return is_integer(value.type.kind) && is_integer(value.operands[0].type.kind);
  return operator_for(value.op) != Operator::none && (is_integer(value.type.kind) || value.type.kind == Kind::boolean);
}

}  // namespace

CBridge::CBridge(const Graph& graph) : graph_(graph), is_shared_(graph.locals.size()) {
  if (graph.scopes.size() == 1) return;
  std::vector<uint32_t> scopes(graph.locals.size(), nowhere);
  for (const Block& block : graph.blocks) {
    const auto note = [&](const Value& part) {
      if (!part.is(Op::variable)) return;
      const uint32_t before = std::exchange(scopes[part.number], block.scope);
      if (before != nowhere && before != block.scope) is_shared_[part.number] = true;
    };
    for (const Line& line : block.lines) {
      if (line.value) walk(*line.value, note);
    }
  }
}

c::Type CBridge::c_type(const Type& type) {
  if (type.kind == Kind::boolean) return c::bool_type();
  if (type.kind == Kind::none) return c::void_type();
  c::Type& known = c_types_[{type.kind, type.name}];
  if (known != nullptr) return known;
  c::TypeNode node = node_for(type.kind);
  node.name = type.name;
  if (type.enumerators) node.enumerators.emplace_back();
  known = table_.add(std::move(node));
  types_[known] = type;
  return known;
}

Type CBridge::type_of(c::Type type) const {
  const auto found = types_.find(type);
  return found != types_.end() ? found->second : Type{type == c::bool_type() ? Kind::boolean : Kind::none};
}

c::Expression CBridge::opaque(Value value) {
  c::Expression result{.kind = value.effect == Effect::none ? ExpressionKind::aggregate : ExpressionKind::intrinsic,
                       .type = c_type(value.type)};
  std::string key =
      fmt::format("{} {} {} {} {:d}{:d}{:d}{:d}{:d} {} {}", std::to_underlying(value.op), value.number,
                  static_cast<const void*>(result.type), std::to_underlying(value.effect), value.is_unsigned,
                  value.is_checked, value.is_implicit, value.is_base, value.is_property, value.text.size(), value.text);
  for (Value& operand : std::exchange(value.operands, {})) {
    key += ',' + operand.wanted.name;
    result.operands.push_back(to_c(std::move(operand)));
  }
  const auto [found, is_new] = numbers_.try_emplace(std::move(key), shells_.size());
  if (is_new) shells_.push_back(std::move(value));
  result.number = found->second;
  return result;
}

c::Expression CBridge::hidden(Value value) {
  const Type type = value.type;
  Value wrapper = unary(Op::sequence, type, std::move(value));
  wrapper.effect = Effect::reads;
  return opaque(std::move(wrapper));
}

c::Expression CBridge::to_c(Value value) {
  if (value.is(Op::number) && value.type.kind == Kind::unknown)
    value.type = {static_cast<int64_t>(value.number) == static_cast<int32_t>(value.number) ? Kind::int32 : Kind::int64};
  c::Expression result{.type = c_type(value.type)};
  if (value.is(Op::variable)) {
    result.kind = ExpressionKind::variable;
    result.number = value.number;
    result.is_in_memory = graph_.locals[value.number].is_addressed || is_shared_[value.number];
  } else if (value.is(Op::number) && (is_integer(value.type.kind) || value.type.kind == Kind::boolean)) {
    return c::make_integer(result.type, value.number);
  } else if (is_store(value)) {
    result.kind = ExpressionKind::assign;
    result.op = value.number == 0 ? Operator::none : operator_for(static_cast<Op>(value.number));
    if (value.is(Op::step)) result.text = step_mark;
  } else if (has_like_in_c(value)) {
    const ExpressionKind kind = value.operands.size() == 1 ? ExpressionKind::unary : ExpressionKind::binary;
    result.kind = value.is(Op::cast) ? ExpressionKind::cast : kind;
    result.op = operator_for(value.op);
  } else {
    return opaque(std::move(value));
  }
  for (Value& operand : value.operands) result.operands.push_back(to_c(std::move(operand)));
  return result;
}

Value CBridge::from_c(const c::Expression& expression) const {
  const bool is_opaque = expression.is(ExpressionKind::aggregate) || expression.is(ExpressionKind::intrinsic);
  Value value = is_opaque ? shells_[expression.number] : Value{.type = type_of(expression.type)};
  value.operands.reserve(expression.operands.size());
  for (const c::Expression& operand : expression.operands) value.operands.push_back(from_c(operand));
  if (is_opaque) {
    if (value.is(Op::sequence)) keep_operand(value, 0);
  } else if (expression.is(ExpressionKind::variable) || expression.is(ExpressionKind::integer)) {
    value.op = expression.is(ExpressionKind::variable) ? Op::variable : Op::number;
    value.number = value.is(Op::variable) ? expression.number : c::extended_value(expression);
  } else if (expression.is(ExpressionKind::assign)) {
    value.op = expression.text == step_mark ? Op::step : Op::assign;
    if (expression.op != Operator::none) value.number = std::to_underlying(op_for(expression.op));
    // C takes a test for 1 or 0.
    if (value.operands[1].type.kind == Kind::boolean) convert(value.operands[1], value.type, graph_.style);
  } else if (expression.is(ExpressionKind::conditional)) {
    value.op = Op::select;
    shorten_choice(value);
  } else {
    value.op = expression.is(ExpressionKind::cast) ? Op::cast : op_for(expression.op);
  }
  return value;
}

}  // namespace rea::bytecode
