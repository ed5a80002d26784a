#include <bit>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

int rank(Value value) { return value->is_constant() ? 2 : value->is_symbol() ? 1 : 0; }

// 1 + x  =>  x + 1
Value constant_last(Graph& g, const Node& n) {
  return rank(n.in[0]) > rank(n.in[1]) ? g.apply(n.op, n.in[1], n.in[0]) : nullptr;
}

// x + 0, x * 1, x & -1  =>  x
Value identity(Graph&, const Node& n) {
  const bool multiplies = n.is(Op::mul) || n.is(Op::udiv) || n.is(Op::sdiv);
  return n.in[1]->equals(multiplies ? 1 : n.is(Op::bit_and) ? UINT64_MAX : 0) ? n.in[0] : nullptr;
}

// What depends only on bits that were never set is itself unset.
Value undefined(Graph& g, const Node& n) { return n.in[0]->is(Op::unspecified) ? g.undefined(n.width) : nullptr; }

// (x + 1) + y  =>  (x + y) + 1, and constants and symbols meet
Value gather_constants(Graph& g, const Node& n) {
  Value left = n.in[0];
  Value right = n.in[1];
  if (left->is_symbol() && right->is_constant())
    return g.make(left->op, n.width, {}, (left->immediate + right->immediate) & ones(n.width));
  if (left->is(Op::add) && rank(left->in[1]) != 0) {
    if (right->is_constant() || (rank(right) != 0 && left->in[1]->is_constant()))
      return g.apply(Op::add, left->in[0], g.apply(Op::add, left->in[1], right));
    if (rank(right) == 0) return g.apply(Op::add, g.apply(Op::add, left->in[0], right), left->in[1]);
  }
  if (right->is(Op::add) && rank(right->in[1]) != 0)
    return g.apply(Op::add, g.apply(Op::add, left, right->in[0]), right->in[1]);
  return nullptr;
}

// x - 1  =>  x + -1;  (x + 1) - y  =>  (x - y) + 1;  (x + y) - x  =>  y
Value subtraction(Graph& g, const Node& n) {
  Value left = n.in[0];
  Value right = n.in[1];
  if (right->is_constant()) return g.with(Op::add, left, -right->immediate);
  if (left->equals(0)) return g.apply(Op::neg, right);
  if (left->equals(UINT64_MAX)) return g.invert(right);
  if (right->is(Op::neg)) return g.apply(Op::add, left, right->in[0]);
  if (left->is_symbol() && left->op == right->op) return g.constant(left->immediate - right->immediate, n.width);
  if (right->is_by_constant(Op::add)) return g.with(Op::add, g.apply(Op::sub, left, right->in[0]), -right->number());
  if (left->is_by_constant(Op::add)) return g.apply(Op::add, g.apply(Op::sub, left->in[0], right), left->in[1]);
  if (left->is(Op::add) && left->in[1]->is_symbol() && left->in[1]->op == right->op)
    return g.apply(Op::add, left->in[0], g.apply(Op::sub, left->in[1], right));
  for (const size_t side : {0, 1}) {
    if (left->is(Op::add) && left->in[side] == right) return left->in[1 - side];
    if (right->is(Op::add) && right->in[side] == left) return g.apply(Op::neg, right->in[1 - side]);
  }
  if (right->is(Op::sub) && right->in[0] == left) return right->in[1];
  return nullptr;
}

// x + -y  =>  x - y;  (x - y) + y  =>  x;  (3 - x) + 1  =>  4 - x
Value addition(Graph& g, const Node& n) {
  for (const size_t side : {1, 0}) {
    Value term = n.in[side];
    Value other = n.in[1 - side];
    if (term->is(Op::neg)) return g.apply(Op::sub, other, term->in[0]);
    if (term->is(Op::sub) && term->in[1] == other) return term->in[0];
    if (term->is(Op::sub) && rank(term->in[0]) != 0 && other->is_constant())
      return g.apply(Op::sub, g.apply(Op::add, term->in[0], other), term->in[1]);
    if (term->is(Op::bit_not) && other->is_constant())
      return g.apply(Op::sub, g.constant(other->immediate - 1, n.width), term->in[0]);
  }
  return nullptr;
}

Offset as_multiple(Value value) {
  if (value->is(Op::neg)) return {value->in[0], UINT64_MAX};
  return value->is_by_constant(Op::mul) ? Offset{value->in[0], value->number()} : Offset{value, 1};
}

// x + x * 4  =>  x * 5
Value like_terms(Graph& g, const Node& n) {
  const Offset left = as_multiple(n.in[0]);
  const Offset right = as_multiple(n.in[1]);
  if (left.base != right.base || n.width == 1) return nullptr;
  return g.with(Op::mul, left.base, n.is(Op::add) ? left.amount + right.amount : left.amount - right.amount);
}

// x * 2 + (y + x)  =>  y + x * 3
Value distant_terms(Graph& g, const Node& n) {
  for (const size_t side : {0, 1}) {
    Value sum = n.in[side];
    Value term = n.in[1 - side];
    for (size_t place = 0; sum->is(Op::add) && !term->is_constant() && place < 2; ++place) {
      if (as_multiple(sum->in[place]).base == as_multiple(term).base)
        return g.apply(Op::add, sum->in[1 - place], g.apply(Op::add, sum->in[place], term));
    }
  }
  return nullptr;
}

// x * 2 * 3  =>  x * 6
Value products(Graph& g, const Node& n) {
  const Offset inner = as_multiple(n.in[0]);
  if (n.is(Op::neg) && n.in[0]->is(Op::sub)) return g.apply(Op::sub, n.in[0]->in[1], n.in[0]->in[0]);
  if (n.is(Op::neg) && n.in[0]->is(Op::zext) && n.in[0]->in[0]->width == 1)
    return g.extend(Op::sext, n.in[0]->in[0], n.width);
  if (n.is(Op::neg) && n.in[0]->is(Op::sext) && n.in[0]->in[0]->width == 1) return g.zext(n.in[0]->in[0], n.width);
  if (n.is(Op::neg)) return inner.base != n.in[0] ? g.with(Op::mul, inner.base, -inner.amount) : nullptr;
  if (!n.in[1]->is_constant()) return nullptr;
  if (inner.base != n.in[0]) return g.with(Op::mul, inner.base, inner.amount * n.number());
  return n.in[1]->equals(UINT64_MAX) ? g.apply(Op::neg, n.in[0]) : nullptr;
}

// The frame is taken to lie at an address that needs no alignment: (frame + 20) & -16  =>  frame + 16
Value aligned_frame(Graph& g, const Node& n) {
  constexpr uint64_t frame_alignment = 64;
  if (!n.in[0]->is(Op::frame) || !n.in[1]->is_constant()) return nullptr;
  const uint64_t alignment = -n.number() & ones(n.width);
  if (!std::has_single_bit(alignment) || alignment > frame_alignment) return nullptr;
  return g.make(Op::frame, n.width, {}, n.in[0]->immediate & n.number());
}

// Compilers add to an aligned address with an `or`.
Value frame_offset(Graph& g, const Node& n) {
  if (!n.in[0]->is(Op::frame) || !n.in[1]->is_constant() || n.number() >= 64) return nullptr;
  return g.make(Op::frame, n.width, {}, n.in[0]->immediate | n.number());
}

}  // namespace

std::vector<Rule> arithmetic_rules() {
  using enum Op;
  return {
      {"constant-last", {add, mul, umul_high, smul_high, bit_and, bit_or, bit_xor, eq, ne}, constant_last},
      {"identity", {add, mul, udiv, sdiv, bit_and, bit_or, bit_xor, shl, lshr, ashr, rotl, rotr}, identity},
      {"undefined", {extract, sext, neg, bit_not, fconvert}, undefined},
      {"like-terms", {add, sub}, like_terms},
      {"gather-constants", {add}, gather_constants},
      {"distant-terms", {add}, distant_terms},
      {"addition", {add}, addition},
      {"subtraction", {sub}, subtraction},
      {"products", {mul, neg}, products},
      {"aligned-frame", {bit_and}, aligned_frame},
      {"frame-offset", {bit_or}, frame_offset},
  };
}

}  // namespace rea::native::rules
