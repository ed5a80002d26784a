#include <bit>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

// x & x  =>  x;  x ^ x  =>  0;  x ^ (x ^ y)  =>  y
Value same_operands(Graph& g, const Node& n) {
  if (n.in[0] == n.in[1]) return n.is(Op::bit_xor) ? g.constant(0, n.width) : n.in[0];
  for (const size_t side : {0, 1}) {
    Value inner = n.in[side];
    for (size_t part = 0; inner->op == n.op && part < 2; ++part) {
      if (inner->in[part] == n.in[1 - side]) return n.is(Op::bit_xor) ? inner->in[1 - part] : inner;
    }
  }
  return nullptr;
}

// (x & 12) & 6  =>  x & 4, and a mask that changes nothing goes
Value masks(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (!n.in[1]->is_constant()) return nullptr;
  const uint64_t mask = n.number();
  if (value->is_by_constant(n.op)) return g.apply(n.op, value->in[0], g.apply(n.op, value->in[1], n.in[1]));
  if (n.is(Op::bit_xor)) return mask == ones(n.width) ? g.invert(value) : nullptr;
  if (n.is(Op::bit_or)) return (value->possible & ~mask) == 0 ? n.in[1] : nullptr;
  if ((value->possible & ~mask) == 0) return value;
  if (value->is(Op::zext) && n.width == 64 && value->in[0]->width == 32)
    return g.zext(g.with(Op::bit_and, value->in[0], mask), n.width);
  if (n.width == 64 && mask == ones(32)) return g.zext(g.extract(value, 32), 64);
  if (value->is_by_constant(Op::add) && value->in[0]->is_extension() && value->in[0]->in[0]->width >= 8 &&
      mask == ones(value->in[0]->in[0]->width))
    return g.zext(g.with(Op::add, value->in[0]->in[0], value->number()), n.width);
  if (value->is(Op::sext) && mask == ones(value->in[0]->width)) return g.zext(value->in[0], n.width);
  if (value->is(Op::insert)) {
    const uint64_t field = ones(value->in[1]->width) << value->immediate;
    if ((mask & field) == 0) return g.with(Op::bit_and, value->in[0], mask);
    if ((mask & ~field) == 0 && value->immediate == 0) return g.with(Op::bit_and, g.zext(value->in[1], n.width), mask);
  }
  for (size_t side = 0; (value->is(Op::bit_or) || value->is(Op::bit_xor)) && side < 2; ++side) {
    if ((value->in[side]->possible & mask) == 0) return g.with(Op::bit_and, value->in[1 - side], mask);
  }
  return nullptr;
}

// ~~x  =>  x
Value double_complement(Graph&, const Node& n) { return n.in[0]->is(Op::bit_not) ? n.in[0]->in[0] : nullptr; }

// x << 3  =>  x * 8;  x >> 1 >> 2  =>  x >> 3
Value constant_shift(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (n.is(Op::ashr) && value->is_non_negative()) return g.apply(Op::lshr, value, n.in[1]);
  if (!n.in[1]->is_constant()) return n.in[1]->is(Op::zext) ? g.apply(n.op, value, n.in[1]->in[0]) : nullptr;
  const uint64_t count = n.number();
  if (count >= n.width) return n.is(Op::ashr) ? g.with(Op::ashr, value, n.width - 1) : g.constant(0, n.width);
  if (n.is(Op::shl)) return g.with(Op::mul, value, uint64_t{1} << count);
  if (n.in[1]->width != n.width) return g.with(n.op, value, count);
  if (value->is_by_constant(n.op)) return g.with(n.op, value->in[0], value->number() + count);
  if (n.is(Op::lshr) && value->is(Op::ashr) && count == n.width - 1U) return g.with(Op::lshr, value->in[0], count);
  const Op extension = n.is(Op::lshr) ? Op::zext : Op::sext;
  if (value->is(extension) && value->in[0]->width == 32)
    return g.extend(extension, g.with(n.op, value->in[0], count), n.width);
  if (value->is(Op::insert) && value->immediate == count && count + value->in[1]->width == n.width)
    return g.extend(extension, value->in[1], n.width);
  return nullptr;
}

// x << 24 >> 24  =>  the low byte, extended
Value shift_pair(Graph& g, const Node& n) {
  const std::optional<unsigned> left = left_shift(*n.in[0]);
  if (!left || !n.in[1]->is_constant()) return nullptr;
  Value value = n.in[0]->in[0];
  const uint64_t right = n.number();
  const auto kept = static_cast<Width>(n.width - *left);
  const auto shifted = [&](Value bits) {
    return right >= *left ? g.with(n.op, bits, right - *left) : g.with(Op::shl, bits, *left - right);
  };
  if (n.is(Op::lshr) && kept == 32 && right < *left) return shifted(g.zext(g.extract(value, kept), n.width));
  if (n.is(Op::lshr)) return g.with(Op::bit_and, shifted(value), ones(n.width - right));
  if (kept == 1 && right == *left) return g.extend(Op::sext, g.extract(value, 1), n.width);
  return kept >= 8 && std::has_single_bit(kept) ? shifted(g.extend(Op::sext, g.extract(value, kept), n.width))
                                                : nullptr;
}

// x << 5 | x >> 27  =>  rotl(x, 5)
Value rotation(Graph& g, const Node& n) {
  for (const size_t side : {0, 1}) {
    const std::optional<unsigned> left = left_shift(*n.in[side]);
    Value right = n.in[1 - side];
    if (left && right->is_by_constant(Op::lshr) && right->in[0] == n.in[side]->in[0] &&
        *left + right->number() == n.width)
      return g.with(Op::rotl, right->in[0], *left);
  }
  return nullptr;
}

// rotr(x, 27)  =>  rotl(x, 5), and a rotation needs no mask on its count
Value rotation_count(Graph& g, const Node& n) {
  Value count = n.in[1];
  if (count->is_by_constant(Op::bit_and) && (~count->number() & (n.width - 1)) == 0)
    return g.apply(n.op, n.in[0], count->in[0]);
  if (!count->is_constant() || n.number() >= n.width) return nullptr;
  if (n.width == 16 && n.number() == 8) return g.apply(Op::byte_swap, n.in[0]);
  return n.number() > n.width / 2U ? g.with(n.is(Op::rotl) ? Op::rotr : Op::rotl, n.in[0], n.width - n.number())
                                   : nullptr;
}

// leading_zeros(bit_reverse(x))  =>  trailing_zeros(x)
Value reversed_count(Graph& g, const Node& n) {
  return n.in[0]->is(Op::bit_reverse) ? g.apply(Op::trailing_zeros, n.in[0]->in[0]) : nullptr;
}

// leading_zeros(x) >> 5  =>  x == 0
Value counted_zero(Graph& g, const Node& n) {
  const bool counts = n.in[0]->is(Op::leading_zeros) && n.in[1]->equals(std::countr_zero(n.width));
  return counts ? g.zext(g.with(Op::eq, n.in[0]->in[0], 0), n.width) : nullptr;
}

// For a zero, `bsr` and `bsf` keep whatever their register held, which only a constant was put there to be.
Value scanned_zero(Graph& g, const Node& n) {
  Value count = n.in[2];
  while (count->is(Op::zext) || count->is_by_constant(Op::bit_xor) ||
         (count->is(Op::sub) && count->in[0]->is_constant()))
    count = count->in[count->is(Op::sub) ? 1 : 0];
  const bool is_scan = (count->is(Op::leading_zeros) || count->is(Op::trailing_zeros)) && count->origin == g.origin;
  return is_scan && !n.in[1]->is_constant() && n.in[0] == g.with(Op::eq, count->in[0], 0) ? n.in[2] : nullptr;
}

// The test that a value of all ones or all zeros spreads out, or null.
Value spread_test(Graph& g, Value mask) {
  if (mask->is(Op::sext) && mask->in[0]->width == 1) return mask->in[0];
  if (mask->is(Op::bit_not) && mask->in[0]->is(Op::sext) && mask->in[0]->in[0]->width == 1)
    return g.invert(mask->in[0]->in[0]);
  return nullptr;
}

// x & -c  =>  c ? x : 0
Value masked_choice(Graph& g, const Node& n) {
  for (const size_t side : {0, 1}) {
    Value other = n.in[1 - side];
    Value test = spread_test(g, n.in[side]);
    if (test == nullptr) continue;
    return n.is(Op::bit_and) ? g.select(test, other, g.constant(0, n.width))
                             : g.select(test, g.constant(UINT64_MAX, n.width), other);
  }
  return nullptr;
}

}  // namespace

std::vector<Rule> bit_rules() {
  using enum Op;
  return {
      {"same-operands", {bit_and, bit_or, bit_xor}, same_operands},
      {"masks", {bit_and, bit_or, bit_xor}, masks},
      {"double-complement", {bit_not}, double_complement},
      {"constant-shift", {shl, lshr, ashr}, constant_shift},
      {"shift-pair", {lshr, ashr}, shift_pair},
      {"rotation", {bit_or, bit_xor, add}, rotation},
      {"rotation-count", {rotl, rotr}, rotation_count},
      {"reversed-count", {leading_zeros}, reversed_count},
      {"counted-zero", {lshr}, counted_zero},
      {"scanned-zero", {select}, scanned_zero},
      {"masked-choice", {bit_and, bit_or}, masked_choice},
  };
}

}  // namespace rea::native::rules
