#include <algorithm>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

// Two extensions are one.
Value extension(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (value->is(Op::zext) || value->op == n.op) return g.extend(value->op, value->in[0], n.width);
  if (n.is(Op::sext) && value->is_non_negative()) return g.zext(value, n.width);
  const bool lost_nothing = n.is(Op::zext) && value->is(Op::extract) && value->immediate == 0 &&
                            value->in[0]->width <= 64 && (value->in[0]->possible & ~ones(value->width)) == 0;
  return lost_nothing ? g.zext(value->in[0], n.width) : nullptr;
}

// Bits taken from an extension, an insertion or another extraction come from what that was made of.
Value part_of_part(Graph& g, const Node& n) {
  Value value = n.in[0];
  const uint64_t start = n.immediate;
  const uint64_t end = start + n.width;
  if (value->is(Op::extract)) return g.extract(value->in[0], n.width, value->immediate + start);
  if (value->is_constant()) return g.constant(start < 64 ? value->immediate >> start : 0, n.width);
  if (value->is_extension()) {
    Value source = value->in[0];
    if (end <= source->width) return g.extract(source, n.width, start);
    if (start == 0 || source->width == 1) return g.extend(value->op, source, n.width);
    if (value->is(Op::sext) && start >= source->width && n.width == source->width)
      return g.with(Op::ashr, source, n.width - 1);
  }
  if (!value->is(Op::insert)) return nullptr;
  const uint64_t field_start = value->immediate;
  const uint64_t field_end = field_start + value->in[1]->width;
  if (field_start <= start && end <= field_end) return g.extract(value->in[1], n.width, start - field_start);
  if (end <= field_start || field_end <= start) return g.extract(value->in[0], n.width, start);
  if (start <= field_start && field_end <= end)
    return g.insert(g.extract(value->in[0], n.width, start), value->in[1], field_start - start);
  return nullptr;
}

// One bit is a test.
Value single_bit(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (n.width != 1 || value->width > 64) return nullptr;
  if (n.immediate + 1 == value->width) return g.with(Op::slt, value, 0);
  return g.with(Op::ne, g.with(Op::bit_and, value, uint64_t{1} << n.immediate), 0);
}

bool keeps_low_bits(Op op) {
  return op == Op::add || op == Op::sub || op == Op::mul || op == Op::neg || op == Op::bit_and || op == Op::bit_or ||
         op == Op::bit_xor || op == Op::bit_not;
}

// Whether cutting the operands would undo an extension or an insertion among them.
bool gains_by_cutting(Value value, Width width, int depth) {
  if (value->is_extension()) return value->in[0]->width <= width;
  if (value->is(Op::insert)) return true;
  const auto gains = [&](Value operand) { return gains_by_cutting(operand, width, depth - 1); };
  if (depth != 0 && value->is(Op::select))
    return gains(value->in[1]) || gains(value->in[2]) || value->in[1]->is_constant();
  return depth != 0 && keeps_low_bits(value->op) && std::ranges::any_of(value->in, gains);
}

// (int)((long)x + y)  =>  x + (int)y
Value narrow_operation(Graph& g, const Node& n) {
  constexpr int deepest = 4;
  Value value = n.in[0];
  const bool is_bitwise =
      value->is(Op::bit_and) || value->is(Op::bit_or) || value->is(Op::bit_xor) || value->is(Op::bit_not);
  const bool is_lanewise = is_bitwise || value->is(Op::select);
  if (value->width > 64) return nullptr;
  if (value->is_by_constant(Op::bit_and) && (~value->number() >> n.immediate & ones(n.width)) == 0)
    return g.extract(value->in[0], n.width, n.immediate);
  if ((!is_lanewise && n.immediate != 0) || !gains_by_cutting(value, n.width, deepest)) return nullptr;
  if (!is_lanewise && !keeps_low_bits(value->op)) return nullptr;
  Operands operands = value->in;
  for (Value& operand : operands) operand = operand->width == 1 ? operand : g.extract(operand, n.width, n.immediate);
  return g.make(value->op, n.width, std::move(operands));
}

// Bits that were shifted into place and then taken are taken from where they were.
Value shifted_part(Graph& g, const Node& n) {
  Value value = n.in[0];
  if (const auto count = left_shift(*value); count && *count <= n.immediate)
    return g.extract(value->in[0], n.width, n.immediate - *count);
  if (!value->is_by_constant(Op::lshr) && !value->is_by_constant(Op::ashr)) return nullptr;
  const uint64_t start = n.immediate + value->number();
  const bool is_lane = start % n.width == 0 && start + n.width <= value->width;
  return is_lane ? g.extract(value->in[0], n.width, start) : nullptr;
}

Value insertion(Graph& g, const Node& n) {
  Value whole = n.in[0];
  Value part = n.in[1];
  const uint64_t start = n.immediate;
  if (part->is(Op::unspecified)) return whole;
  if (whole->is(Op::unspecified)) return g.insert(g.constant(0, n.width), part, start);
  if (whole->is(Op::insert) && start <= whole->immediate &&
      whole->immediate + whole->in[1]->width <= start + part->width)
    return g.insert(whole->in[0], part, start);
  if (part->is(Op::extract) && part->immediate == start && part->in[0] == whole) return whole;
  const bool completes = whole->is(Op::zext) && whole->in[0]->width == start && start + part->width == n.width;
  if (completes && part->is(Op::extract) && part->immediate >= start) {
    const uint64_t from = part->immediate - start;
    if (whole->in[0] == g.extract(part->in[0], whole->in[0]->width, from)) return g.extract(part->in[0], n.width, from);
  }
  if (n.width > 64) return nullptr;
  if (completes && part->is_by_constant(Op::ashr) && part->in[0] == whole->in[0] && part->number() + 1 == start)
    return g.extend(Op::sext, part->in[0], n.width);
  const uint64_t field = ones(part->width) << start;
  if (start == 0 && (whole->possible & ~field) == 0) return g.zext(part, n.width);
  if (part->equals(0)) return g.with(Op::bit_and, whole, ~field);
  // and al, 0xf0
  const bool is_bitwise =
      part->is_by_constant(Op::bit_and) || part->is_by_constant(Op::bit_or) || part->is_by_constant(Op::bit_xor);
  if (is_bitwise && part->in[0] == g.extract(whole, part->width, start))
    return g.with(part->op, whole, part->number() << start | (part->is(Op::bit_and) ? ~field : 0));
  if (whole->is(Op::zext) && start + part->width <= whole->in[0]->width)
    return g.zext(g.insert(whole->in[0], part, start), n.width);
  if (n.width == 64 && whole->possible <= ones(32) && start + part->width <= 32)
    return g.zext(g.insert(g.extract(whole, 32), part, start), n.width);
  return nullptr;
}

// Two halves that are written in turn leave nothing of what was there, whichever comes first.
Value both_halves(Graph& g, const Node& n) {
  Value whole = n.in[0];
  if (n.width != 64 || n.in[1]->width != 32 || whole->is(Op::zext)) return nullptr;
  if (n.immediate == 0) {
    const bool has_upper = whole->is(Op::insert) && whole->immediate == 32 && whole->in[1]->width == 32;
    return has_upper && !gives_float(n.in[1]->op) ? g.insert(g.zext(n.in[1], 64), whole->in[1], 32) : nullptr;
  }
  const bool has_lower = (whole->is(Op::insert) && whole->immediate == 0 && whole->in[1]->width == 32) ||
                         (!whole->is_constant() && (whole->possible & ones(32)) == 0);
  return n.immediate == 32 && has_lower ? g.insert(g.zext(g.extract(whole, 32), 64), n.in[1], 32) : nullptr;
}

// (long)x & (long)y  =>  (long)(x & y)
Value extended_operands(Graph& g, const Node& n) {
  Value left = n.in[n.in.size() - 2];
  Value right = n.in.back();
  Value model = left->is_extension() ? left : right;
  if (!model->is_extension()) return nullptr;
  const Width width = model->in[0]->width;
  if (width != 32 && (width != 1 || n.is(Op::select))) return nullptr;
  const auto fits = [&](Value value) {
    if (value->is_constant()) return g.extend(model->op, g.extract(value, width), n.width) == value;
    return value->op == model->op && value->in[0]->width <= width;
  };
  if (!fits(left) || !fits(right)) return nullptr;
  left = g.extract(left, width);
  right = g.extract(right, width);
  return g.extend(model->op, n.is(Op::select) ? g.select(n.in[0], left, right) : g.apply(n.op, left, right), n.width);
}

}  // namespace

std::vector<Rule> width_rules() {
  using enum Op;
  return {
      {"extension", {zext, sext}, extension},
      {"part-of-part", {extract}, part_of_part},
      {"single-bit", {extract}, single_bit},
      {"shifted-part", {extract}, shifted_part},
      {"narrow-operation", {extract}, narrow_operation},
      {"insertion", {insert}, insertion},
      {"both-halves", {insert}, both_halves},
      {"extended-operands", {bit_and, bit_or, bit_xor, select}, extended_operands},
  };
}

}  // namespace rea::native::rules
