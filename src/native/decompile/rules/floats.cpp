#include <algorithm>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

// Widening a float loses nothing, so it can be left out before another conversion.
Value needless_widening(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (!value->is(Op::fconvert) || value->in[0]->width > value->width) return nullptr;
  Value source = value->in[0];
  return n.is(Op::fconvert) && source->width == n.width ? source : g.make(n.op, n.width, {source});
}

// A sum, product or quotient of floats that was worked out at 80 bits and rounded is the same worked out at 32.
Value single_precision(Graph& g, const Node& n) {
  Value value = n.in[0];
  const auto was_single = [](Value operand) { return operand->is(Op::fconvert) && operand->in[0]->width == 32; };
  const bool is_basic = (value->op >= Op::fadd && value->op <= Op::fdiv) || value->is(Op::fsqrt) ||
                        value->is(Op::fneg) || value->is(Op::fabs);
  if (n.width != 32 || value->width != 80 || !is_basic || !std::ranges::all_of(value->in, was_single)) return nullptr;
  Operands operands = value->in;
  for (Value& operand : operands) operand = operand->in[0];
  return g.make(value->op, 32, std::move(operands));
}

// A constant of 80 bits that a double holds is written as that double.
Value extended_constant(Graph& g, const Node& n) {
  constexpr int64_t extended_bias = 16383;
  constexpr int64_t double_bias = 1023;
  if (n.width != 80 || n.immediate != 64 || !n.in[0]->is_constant() || !n.in[1]->is_constant()) return nullptr;
  const uint64_t significand = n.in[0]->immediate;
  const auto exponent = static_cast<int64_t>(n.number() & 0x7fff) - extended_bias + double_bias;
  if (significand >> 63 == 0 || (significand & ones(11)) != 0 || exponent < 1 || exponent > 2 * double_bias)
    return nullptr;
  return g.make(
      Op::fconvert, 80,
      {g.constant(n.number() >> 15 << 63 | static_cast<uint64_t>(exponent) << 52 | (significand >> 11 & ones(52)),
                  64)});
}

// (long)trunc(x)  =>  (long)x
Value truncation(Graph& g, const Node& n) {
  Value value = n.in[0];
  const bool truncates =
      value->is(Op::fround) && value->in[1]->equals(static_cast<uint64_t>(ir::Rounding::towards_zero));
  if (value->is(Op::from_signed) && value->width == 80 && value->in[0]->width == n.width) return value->in[0];
  if (value->is(Op::fround) && value->in[0]->is(Op::from_signed)) return g.make(n.op, n.width, {value->in[0]});
  return truncates ? g.make(n.op, n.width, {value->in[0]}) : nullptr;
}

}  // namespace

std::vector<Rule> float_rules() {
  using enum Op;
  return {
      {"needless-widening", {fconvert, to_signed, to_unsigned}, needless_widening},
      {"single-precision", {fconvert}, single_precision},
      {"extended-constant", {insert}, extended_constant},
      {"truncation", {to_signed}, truncation},
  };
}

}  // namespace rea::native::rules
