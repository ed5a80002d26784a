// Conditions arrive as formulas over flags. These rules bring them back to single comparisons, in two ways that
// cover every condition code without naming any: as sets of orderings of two values, and as ranges of one.

#include <algorithm>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

unsigned combine(Op op, unsigned left, unsigned right) {
  return op == Op::bit_and ? left & right : op == Op::bit_or ? left | right : left ^ right;
}

enum Ordering : unsigned { below = 1, equal = 2, above = 4, unordered = 8 };

// `less` is the operation that says which order is meant, or `eq` if any integer order will do.
struct Relation {
  Value left, right;
  Op less;
  unsigned holds;
};

std::optional<Relation> relation_of(Value test) {
  const auto of = [&](Op less, unsigned holds) { return Relation{test->in[0], test->in[1], less, holds}; };
  switch (test->op) {
    case Op::eq:
      return of(Op::eq, equal);
    case Op::ne:
      return of(Op::eq, below | above);
    case Op::ult:
    case Op::slt:
    case Op::flt:
      return of(test->op, below);
    case Op::ule:
      return of(Op::ult, below | equal);
    case Op::sle:
      return of(Op::slt, below | equal);
    case Op::fle:
      return of(Op::flt, below | equal);
    case Op::feq:
      return of(Op::flt, equal);
    case Op::funordered:
      return of(Op::flt, unordered);
    default:
      break;
  }
  const bool is_pair = (test->is(Op::bit_or) || test->is(Op::bit_and)) && test->in[0]->in.size() == 2;
  if (!test->is(Op::bit_not) &&
      !(is_pair && test->in[0]->is(Op::feq) && test->in[1]->is(Op::funordered) && test->in[0]->in == test->in[1]->in))
    return std::nullopt;
  if (is_pair) return Relation{test->in[0]->in[0], test->in[0]->in[1], Op::flt, combine(test->op, equal, unordered)};
  std::optional<Relation> opposite = relation_of(test->in[0]);
  if (opposite) opposite->holds ^= opposite->less == Op::flt ? 15 : 7;
  return opposite;
}

// Null where no one comparison says it.
Value test_of(Graph& g, const Relation& relation) {
  const auto [left, right, less, holds] = relation;
  const bool is_float = less == Op::flt;
  const Op at_most = is_float ? Op::fle : less == Op::slt ? Op::sle : Op::ule;
  if (holds == 0 || holds == (is_float ? 15 : 7)) return g.constant(holds != 0 ? 1 : 0, 1);
  if (holds == unordered) return g.apply(Op::funordered, left, right);
  if (is_float && ((holds & unordered) != 0 || holds == 7)) {
    Value opposite = test_of(g, {left, right, less, holds ^ 15});
    return opposite == nullptr ? nullptr : g.invert(opposite);
  }
  if (holds == equal) return g.apply(is_float ? Op::feq : Op::eq, left, right);
  if (holds == (below | above)) return is_float ? nullptr : g.apply(Op::ne, left, right);
  const Op op = (holds & equal) != 0 ? at_most : less;
  return (holds & below) != 0 ? g.apply(op, left, right) : g.apply(op, right, left);
}

// x < y | x == y  =>  x <= y
Value orderings(Graph& g, const Node& n) {
  if (n.width != 1) return nullptr;
  std::optional<Relation> one = relation_of(n.in[0]);
  std::optional<Relation> other = one ? relation_of(n.in[1]) : std::nullopt;
  if (!other) return nullptr;
  if (one->left != other->left) {
    std::swap(other->left, other->right);
    other->holds = (other->holds & (equal | unordered)) | (other->holds & below) << 2 | (other->holds & above) >> 2;
  }
  if (one->left != other->left || one->right != other->right) return nullptr;
  if (one->less == Op::eq && other->less != Op::flt) one->less = other->less;
  if (one->less != other->less && (other->less != Op::eq || one->less == Op::flt)) return nullptr;
  one->holds = combine(n.op, one->holds, other->holds);
  return test_of(g, *one);
}

// The `count` values from `first` on, wrapping round.
struct Range {
  Value value;
  uint64_t first, count;

  bool has(uint64_t number) const { return ((number - first) & ones(value->width)) < count; }
};

std::optional<Range> range_of(Value test) {
  const std::optional<Relation> relation = test->is(Op::bit_not) ? std::nullopt : relation_of(test);
  if (!relation || relation->less == Op::flt || relation->left->is_constant() == relation->right->is_constant())
    return std::nullopt;
  const bool is_swapped = relation->left->is_constant();
  const Offset term = split_offset(is_swapped ? relation->right : relation->left);
  const uint64_t number = (is_swapped ? relation->left : relation->right)->immediate;
  const uint64_t least = relation->less == Op::slt ? sign_bit(term.base->width) : 0;
  const uint64_t with_equal = (relation->holds & equal) != 0 ? 1 : 0;
  uint64_t first = is_swapped ? number + 1 - with_equal : least;
  uint64_t end = is_swapped ? least : number + with_equal;
  if (relation->less == Op::eq) std::tie(first, end) = std::pair(number + 1 - with_equal, number + with_equal);
  const uint64_t mask = ones(term.base->width);
  const uint64_t count = (end - first) & mask;
  return count == 0 ? std::nullopt : std::optional(Range{term.base, (first - term.amount) & mask, count});
}

// Null if it would take a subtraction and `may_subtract` is false.
Value test_of(Graph& g, const Range& range, bool may_subtract) {
  const Width width = range.value->width;
  const uint64_t end = (range.first + range.count) & ones(width);
  if (range.count == 1) return g.with(Op::eq, range.value, range.first);
  if (range.count == ones(width)) return g.with(Op::ne, range.value, end);
  for (const auto& [least, less] : {std::pair(sign_bit(width), Op::slt), {0, Op::ult}}) {
    if (range.first == least) return g.with(less, range.value, end);
    if (end == least) return g.invert(g.with(less, range.value, range.first));
  }
  // A signed test of x + 8 is a range of x that ends just short of the sign bit.
  constexpr uint64_t near = 1 << 16;
  for (const uint64_t edge : {range.first, end}) {
    const uint64_t amount = (sign_bit(width) - edge) & ones(width);
    if (width >= 32 && (amount < near || ones(width) - amount < near))
      return test_of(g, Range{g.with(Op::add, range.value, amount), (range.first + amount) & ones(width), range.count},
                     false);
  }
  if (!may_subtract) return nullptr;
  if (range.count > sign_bit(width)) return g.invert(g.with(Op::ult, g.with(Op::add, range.value, -end), -range.count));
  return g.with(Op::ult, g.with(Op::add, range.value, -range.first), range.count);
}

// A test for equality has been moved from an extension to what was extended. This moves it back.
void widen_equality(Graph& g, Range& range, Value extension) {
  if (!extension->is_extension() || extension->in[0] != range.value || range.value->width == 1) return;
  const auto extended = [&](uint64_t number) {
    return g.extend(extension->op, g.constant(number, range.value->width), extension->width)->immediate;
  };
  if (range.count == 1) {
    range = {extension, extended(range.first), 1};
  } else if (range.count == ones(range.value->width)) {
    range = {extension, (extended(range.first - 1) + 1) & ones(extension->width), ones(extension->width)};
  }
}

// x < 5 | x == 5  =>  x < 6
Value ranges(Graph& g, const Node& n) {
  if (n.width != 1) return nullptr;
  std::optional<Range> one = range_of(n.in[0]);
  std::optional<Range> other = one ? range_of(n.in[1]) : std::nullopt;
  if (!other) return nullptr;
  widen_equality(g, *one, other->value);
  widen_equality(g, *other, one->value);
  if (one->value != other->value) return nullptr;
  const uint64_t mask = ones(one->value->width);
  const auto holds = [&](uint64_t number) { return combine(n.op, one->has(number), other->has(number)) != 0; };
  std::optional<uint64_t> first;
  uint64_t end = 0;
  for (const uint64_t edge :
       {one->first, (one->first + one->count) & mask, other->first, (other->first + other->count) & mask}) {
    if (holds(edge) == holds(edge - 1)) continue;
    if (holds(edge) && first && *first != edge) return nullptr;
    holds(edge) ? void(first = edge) : void(end = edge);
  }
  if (!first) return g.constant(holds(0) ? 1 : 0, 1);
  const uint64_t count = (end - *first) & mask;
  if (Value plain = test_of(g, Range{one->value, *first, count}, false)) return plain;
  for (Value test : n.in) {
    Value sum = test->in[test->in[0]->is_constant() ? 1 : 0];
    Value shifted =
        sum->is_by_constant(Op::add) ? test_of(g, Range{sum, (*first + sum->number()) & mask, count}, false) : nullptr;
    if (shifted != nullptr) return shifted;
  }
  return test_of(g, Range{one->value, *first, count}, n.is(Op::bit_xor));
}

// !(x < y)  =>  y <= x
Value opposite(Graph& g, const Node& n) {
  Value test = n.in[0];
  if (n.width != 1) return nullptr;
  if (test->is(Op::select)) return g.select(test->in[0], g.invert(test->in[1]), g.invert(test->in[2]));
  std::optional<Relation> relation = relation_of(test);
  if (!relation || relation->less == Op::flt) return nullptr;
  relation->holds ^= 7;
  return test_of(g, *relation);
}

// !x ^ (x ^ y)  =>  !y
Value opposite_terms(Graph& g, const Node& n) {
  for (size_t side = 0; n.width == 1 && side < 2; ++side) {
    Value inner = n.in[side];
    if (inner->is(Op::bit_not)) return g.invert(g.apply(Op::bit_xor, inner->in[0], n.in[1 - side]));
    for (size_t part = 0; inner->is(Op::bit_xor) && part < 2; ++part) {
      if (inner->in[part] == g.invert(n.in[1 - side])) return g.invert(inner->in[1 - part]);
    }
  }
  return nullptr;
}

// (c ? a : b) | (c ? x : y)  =>  c ? a | x : b | y
Value joint_choice(Graph& g, const Node& n) {
  Value left = n.in[0];
  Value right = n.in[1];
  if (!left->is(Op::select)) return nullptr;
  if (right->is_constant() && left->in[1]->is_constant() && left->in[2]->is_constant())
    return g.select(left->in[0], g.apply(n.op, left->in[1], right), g.apply(n.op, left->in[2], right));
  if (!right->is(Op::select) || n.is(Op::mul) || n.is(Op::add)) return nullptr;
  const bool is_same = left->in[0] == right->in[0];
  if (!is_same && g.invert(left->in[0]) != right->in[0]) return nullptr;
  return g.select(left->in[0], g.apply(n.op, left->in[1], right->in[is_same ? 1 : 2]),
                  g.apply(n.op, left->in[2], right->in[is_same ? 2 : 1]));
}

// c ? 1 : 0  =>  c, and others that choose nothing
Value choice(Graph& g, const Node& n) {
  Value test = n.in[0];
  Value yes = n.in[1];
  Value no = n.in[2];
  if (test->is_constant()) return test->immediate != 0 ? yes : no;
  if (yes == no || no->is(Op::unspecified)) return yes;
  if (yes->is(Op::unspecified)) return no;
  if (test->is(Op::bit_not)) return g.select(test->in[0], no, yes);
  if (n.width <= 64 && yes->equals(1) && no->equals(0)) return g.zext(test, n.width);
  if (n.width <= 64 && yes->equals(0) && no->equals(1)) return g.zext(g.invert(test), n.width);
  if (n.width == 1 && !yes->is_constant() && yes == g.invert(test)) return g.apply(Op::bit_and, yes, no);
  if (n.width == 1 && no == test) return g.apply(Op::bit_and, test, yes);
  if (yes->is(Op::select) && yes->in[0] == test) return g.select(test, yes->in[1], no);
  if (no->is(Op::select) && no->in[0] == test) return g.select(test, yes, no->in[2]);
  const bool is_same_pair =
      (test->is(Op::eq) || test->is(Op::ne)) && std::ranges::is_permutation(test->in, std::array{yes, no});
  if (is_same_pair) return test->is(Op::eq) ? no : yes;
  return nullptr;
}

// x < 255 ? x : 255  =>  x, where x cannot be more. Packing the lanes of a vector leaves this.
Value needless_limit(Graph& /*graph*/, const Node& n) {
  Value test = n.in[0];
  if (n.width > 64 || !(test->is(Op::slt) || test->is(Op::sle) || test->is(Op::ult) || test->is(Op::ule)))
    return nullptr;
  const bool is_below = test->in[1]->is_constant();
  Value value = test->in[is_below ? 0 : 1];
  Value limit = test->in[is_below ? 1 : 0];
  const bool limits = limit->is_constant() && n.in[is_below ? 1 : 2] == value && n.in[is_below ? 2 : 1] == limit;
  return limits && limit->is_non_negative() && value->possible <= limit->immediate ? value : nullptr;
}

// x == y ? !unordered(x, y) : 0  =>  x == y
Value choice_of_flags(Graph& g, const Node& n) {
  for (const size_t side : {1, 2}) {
    Value flag = n.in[3 - side];
    if (flag->is(Op::zext)) flag = flag->in[0];
    if (flag->width != 1 || !n.in[side]->is_constant() || n.in[side]->immediate > 1) continue;
    const bool is_or = n.in[side]->immediate != 0;
    Value joined = g.apply(is_or ? Op::bit_or : Op::bit_and, is_or == (side == 1) ? n.in[0] : g.invert(n.in[0]), flag);
    if (n.width != 1 || relation_of(joined)) return g.zext(joined, n.width);
  }
  return nullptr;
}

}  // namespace

std::vector<Rule> logic_rules() {
  using enum Op;
  return {
      {"opposite", {bit_not}, opposite},
      {"orderings", {bit_and, bit_or, bit_xor}, orderings},
      {"ranges", {bit_and, bit_or, bit_xor}, ranges},
      {"opposite-terms", {bit_xor}, opposite_terms},
      {"joint-choice", {bit_and, bit_or, bit_xor, add, mul}, joint_choice},
      {"choice", {select}, choice},
      {"needless-limit", {select}, needless_limit},
      {"choice-of-flags", {select}, choice_of_flags},
  };
}

}  // namespace rea::native::rules
