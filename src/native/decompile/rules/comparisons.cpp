#include <bit>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

bool is_equality(const Node& n) { return n.is(Op::eq) || n.is(Op::ne); }
bool is_signed(const Node& n) { return n.is(Op::slt) || n.is(Op::sle); }

// x == x, x < 0 unsigned, and others whose answer is fixed
Value decided(Graph& g, const Node& n) {
  Value left = n.in[0];
  Value right = n.in[1];
  const bool is_strict = n.is(Op::ne) || n.is(Op::ult) || n.is(Op::slt);
  if (left == right) return g.constant(is_strict ? 0 : 1, 1);
  if (is_equality(n)) {
    const bool differ = (right->is_constant() && (right->immediate & ~left->possible) != 0) ||
                        (left->is(Op::frame) && (right->is(Op::frame) || right->equals(0)));
    return differ ? g.constant(is_strict ? 1 : 0, 1) : nullptr;
  }
  // Flipping the sign bit turns signed order into unsigned.
  const uint64_t flip = is_signed(n) ? sign_bit(left->width) : 0;
  const auto least = [&](Value v) { return v->is_constant() ? v->immediate ^ flip : v->is_non_negative() ? flip : 0; };
  const auto most = [&](Value v) { return v->is_constant() ? v->immediate ^ flip : v->possible | flip; };
  if (is_strict ? most(left) < least(right) : most(left) <= least(right)) return g.constant(1, 1);
  if (is_strict ? least(left) >= most(right) : least(left) > most(right)) return g.constant(0, 1);
  return nullptr;
}

// x <= 0, x < 1 unsigned  =>  x == 0
Value unsigned_zero(Graph& g, const Node& n) {
  const uint64_t edge = n.is(Op::ult) ? 1 : 0;
  if (n.in[1]->equals(edge)) return g.with(Op::eq, n.in[0], 0);
  return n.in[0]->equals(1 - edge) ? g.with(Op::ne, n.in[1], 0) : nullptr;
}

// x - y == 0  =>  x == y;  x + 1 == 3  =>  x == 2
Value solve_equality(Graph& g, const Node& n) {
  Value left = n.in[0];
  if (left->width == 1) return g.apply(Op::bit_xor, n.is(Op::eq) ? g.invert(left) : left, n.in[1]);
  if (!n.in[1]->is_constant()) return nullptr;
  const uint64_t number = n.number();
  if (number == 0 && left->is_by_constant(Op::add) && left->in[0]->is(Op::sub)) {
    const Operands& terms = left->in[0]->in;
    if (terms[0]->is(Op::phi)) return g.apply(n.op, g.with(Op::add, terms[0], left->number()), terms[1]);
    if (terms[1]->is(Op::phi)) return g.apply(n.op, terms[0], g.with(Op::add, terms[1], -left->number()));
  }
  // A counter that was stepped and then tested reads best as it is, or its old value would have to be kept.
  if (left->is_by_constant(Op::add) && !left->in[0]->is(Op::phi))
    return g.with(n.op, left->in[0], number - left->number());
  if (left->is_by_constant(Op::bit_xor)) return g.with(n.op, left->in[0], number ^ left->number());
  if (left->is(Op::neg)) return g.with(n.op, left->in[0], -number);
  if (left->is(Op::bit_not)) return g.with(n.op, left->in[0], ~number);
  if (number == 0 && (left->is(Op::sub) || left->is(Op::bit_xor))) return g.apply(n.op, left->in[0], left->in[1]);
  if (number != 0 && number == left->possible && std::has_single_bit(number))
    return g.with(n.is(Op::eq) ? Op::ne : Op::eq, left, 0);
  if (number == 0 && left->is_by_constant(Op::lshr) && left->number() + 1 == left->width)
    return n.is(Op::ne) ? g.with(Op::slt, left->in[0], 0) : g.invert(g.with(Op::slt, left->in[0], 0));
  if (number != 0 || !left->is_by_constant(Op::bit_and)) return nullptr;
  Value masked = left->in[0];
  if (left->number() == sign_bit(left->width))
    return n.is(Op::ne) ? g.with(Op::slt, masked, 0) : g.invert(g.with(Op::slt, masked, 0));
  if (masked->is_by_constant(Op::lshr) || masked->is(Op::extract)) {
    const uint64_t shift = masked->is(Op::extract) ? masked->immediate : masked->number();
    if (masked->in[0]->width <= 64) return g.with(n.op, g.with(Op::bit_and, masked->in[0], left->number() << shift), 0);
  }
  if (masked->is(Op::zext)) return g.with(n.op, g.with(Op::bit_and, masked->in[0], left->number()), 0);
  return nullptr;
}

// Extended values compare as they did before.
Value compare_narrow(Graph& g, const Node& n) {
  Value model = n.in[0]->is_extension() ? n.in[0] : n.in[1];
  if (!model->is_extension()) return nullptr;
  const Width width = model->in[0]->width;
  for (Value value : n.in) {
    const bool fits = value->is_constant() ? g.extend(model->op, g.extract(value, width), value->width) == value
                                           : value->op == model->op && value->in[0]->width == width;
    if (!fits) return nullptr;
  }
  if (width == 1 && !is_equality(n)) {
    Value other = model == n.in[0] ? n.in[1] : n.in[0];
    if (!other->is_constant()) return nullptr;
    const auto when = [&](uint64_t bit) {
      Value value = g.extend(model->op, g.constant(bit, 1), model->width);
      return model == n.in[0] ? g.apply(n.op, value, other) : g.apply(n.op, other, value);
    };
    return g.select(model->in[0], when(1), when(0));
  }
  const Op op = model->is(Op::zext) && is_signed(n) ? (n.is(Op::slt) ? Op::ult : Op::ule) : n.op;
  return g.apply(op, g.extract(n.in[0], width), g.extract(n.in[1], width));
}

// (c ? 1 : 2) == 1  =>  c
Value compare_choice(Graph& g, const Node& n) {
  Value choice = n.in[0];
  if (!choice->is(Op::select) || !n.in[1]->is_constant() || !choice->in[1]->is_constant() ||
      !choice->in[2]->is_constant())
    return nullptr;
  return g.select(choice->in[0], g.apply(n.op, choice->in[1], n.in[1]), g.apply(n.op, choice->in[2], n.in[1]));
}

// The carry and the overflow of a sum with a constant are tests of the other term: x + 1 < x  =>  x >= MAX
Value wrapped_sum(Graph& g, const Node& n) {
  if (!n.in[0]->is_by_constant(Op::add)) return nullptr;
  const Offset sum = split_offset(n.in[0]);
  const Offset term = split_offset(n.in[1]);
  if (sum.base != term.base) return nullptr;
  const uint64_t flip = n.is(Op::slt) ? sign_bit(sum.base->width) : 0;
  return g.apply(n.is(Op::slt) ? Op::sle : Op::ule, g.constant(flip + term.amount - sum.amount, sum.base->width),
                 n.in[1]);
}

}  // namespace

std::vector<Rule> comparison_rules() {
  using enum Op;
  return {
      {"decided", {eq, ne, ult, ule, slt, sle}, decided},
      {"unsigned-zero", {ult, ule}, unsigned_zero},
      {"compare-narrow", {eq, ne, ult, ule, slt, sle}, compare_narrow},
      {"solve-equality", {eq, ne}, solve_equality},
      {"compare-choice", {eq, ne, ult, ule, slt, sle}, compare_choice},
      {"wrapped-sum", {ult, slt}, wrapped_sum},
  };
}

}  // namespace rea::native::rules
