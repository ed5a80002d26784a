// Compilers divide by a constant with a product and shifts. These rules read any such formula as x * M / 2^s, and
// then check by arithmetic that it equals x / d for every x, so they need no table of patterns.

#include <bit>

#include "native/decompile/rules/rules.h"

namespace rea::native::rules {
namespace {

using Wide = __int128;

// Exactly floor(x * factor / 2^shift), with x read as signed or not.
struct Scaled {
  Value x;
  Wide factor;
  unsigned shift;
};

Value unextended(Value value, bool is_signed) {
  return value->is(is_signed ? Op::sext : Op::zext) ? value->in[0] : value;
}

// An upper bound on the bits of its magnitude.
unsigned magnitude_bits(Value x, bool is_signed) { return is_signed ? x->width - 1 : std::bit_width(x->possible); }
unsigned magnitude_bits(Wide number) {
  const auto bits = static_cast<unsigned __int128>(number < 0 ? -number : number);
  return bits >> 64 != 0 ? 64 + std::bit_width(static_cast<uint64_t>(bits >> 64))
                         : std::bit_width(static_cast<uint64_t>(bits));
}

bool fits(const Scaled& scaled, Width width, bool is_signed) {
  return magnitude_bits(scaled.x, is_signed) + magnitude_bits(scaled.factor) + (is_signed ? 1 : 0) <=
         width + scaled.shift;
}

std::optional<Scaled> scaled_of(const Node& n, bool is_signed, int depth = 6) {
  if (depth == 0 || n.in.empty() || n.block != nullptr || n.width > 64) return std::nullopt;
  const auto inner = [&](Value operand) { return scaled_of(*operand, is_signed, depth - 1); };
  const auto if_fits = [&](std::optional<Scaled> scaled, unsigned shift) {
    if (scaled) scaled->shift += shift;
    return scaled && scaled->shift < 127 && fits(*scaled, n.width, is_signed) ? scaled : std::nullopt;
  };
  const bool is_high = n.is_by_constant(is_signed ? Op::smul_high : Op::umul_high);
  if (is_high || n.is_by_constant(Op::mul)) {
    const Wide factor = is_signed ? Wide{n.in[1]->signed_immediate()} : Wide{n.number()};
    return if_fits(Scaled{unextended(n.in[0], is_signed), factor, 0}, is_high ? n.width : 0);
  }
  if (n.is(is_signed ? Op::sext : Op::zext)) return inner(n.in[0]);
  if (n.is_by_constant(is_signed ? Op::ashr : Op::lshr)) return if_fits(inner(n.in[0]), n.number());
  if (n.is(Op::extract)) return if_fits(inner(n.in[0]), n.immediate);
  for (size_t side = 0; n.is(Op::add) && side < 2; ++side) {
    std::optional<Scaled> part = inner(n.in[side]);
    Value other = n.in[1 - side];
    if (!part || part->shift > 64) continue;
    // A factor that needs one bit more than a register has is made up by adding x, or half of what is missing.
    const bool adds_half = !is_signed && other->is_by_constant(Op::lshr) && other->number() == 1 &&
                           other->in[0]->is(Op::sub) && unextended(other->in[0]->in[0], false) == part->x &&
                           other->in[0]->in[1] == n.in[side] && part->factor >> part->shift == 0;
    if (!adds_half && unextended(other, is_signed) != part->x) continue;
    part->factor += Wide{1} << part->shift;
    return if_fits(part, adds_half ? 1 : 0);
  }
  return std::nullopt;
}

// The d for which the formula is x / d, less one for a negative x.
std::optional<uint64_t> divisor_of(const Scaled& scaled, bool is_signed) {
  if (scaled.factor <= 1) return std::nullopt;
  const Wide whole = Wide{1} << scaled.shift;
  const Wide divisor = (whole + scaled.factor - 1) / scaled.factor;
  const Wide excess = divisor * scaled.factor - whole;
  const unsigned bits = magnitude_bits(scaled.x, is_signed);
  const bool is_exact =
      divisor > 2 && scaled.shift >= bits && excess <= whole >> bits && magnitude_bits(divisor) <= bits;
  return is_exact && excess > 0 ? std::optional(static_cast<uint64_t>(divisor)) : std::nullopt;
}

// x * 0xcccccccd >> 35  =>  x / 10
Value unsigned_quotient(Graph& g, const Node& n) {
  const std::optional<Scaled> scaled = scaled_of(n, false);
  const std::optional<uint64_t> divisor = scaled ? divisor_of(*scaled, false) : std::nullopt;
  return divisor ? g.zext(g.with(Op::udiv, scaled->x, *divisor), n.width) : nullptr;
}

// (x >> 1) / 7, x / 7 >> 1  =>  x / 14
Value shifted_quotient(Graph& g, const Node& n) {
  Value inner = n.in[0];
  if (!n.in[1]->is_constant() || !inner->is_by_constant(n.is(Op::udiv) ? Op::lshr : Op::udiv)) return nullptr;
  const uint64_t divisor = n.is(Op::udiv) ? n.number() : inner->number();
  const uint64_t shift = n.is(Op::udiv) ? inner->number() : n.number();
  return std::bit_width(divisor) + shift <= n.width ? g.with(Op::udiv, inner->in[0], divisor << shift) : nullptr;
}

// Whether `term` is `when_negative` (1 or -1) for a negative x and otherwise zero.
bool is_sign_of(Value term, Value x, int when_negative) {
  const bool is_one = when_negative == 1;
  while (term->is(is_one ? Op::zext : Op::sext) || (term->is(Op::extract) && (term->immediate == 0 || !is_one)))
    term = term->in[0];
  Value source = term->is(Op::slt) && term->in[1]->equals(0) ? term->in[0] : nullptr;
  if (term->is_by_constant(is_one ? Op::lshr : Op::ashr)) {
    const Width least = is_one ? term->width : unextended(term->in[0], true)->width;
    if (term->number() + 1 >= least) source = term->in[0];
  }
  if (source == nullptr) return false;
  const std::optional<Scaled> scaled = scaled_of(*source, true);
  return unextended(source, true) == x || (scaled && scaled->x == x && scaled->factor > 0);
}

// (x * 0x66666667 >> 34) - (x >> 31)  =>  x / 10
Value signed_quotient(Graph& g, const Node& n) {
  for (const size_t side : {0, 1}) {
    const std::optional<Scaled> scaled = scaled_of(*n.in[side], true);
    if (!scaled || !is_sign_of(n.in[1 - side], scaled->x, n.is(Op::add) ? 1 : -1)) continue;
    const std::optional<uint64_t> divisor = divisor_of(*scaled, true);
    if (divisor)
      return g.extend(Op::sext, g.with(Op::sdiv, scaled->x, n.is(Op::sub) && side == 1 ? -*divisor : *divisor),
                      n.width);
  }
  return nullptr;
}

// Whether `bias` is `mask` for a negative x and otherwise zero.
bool is_bias(Value bias, Value x, uint64_t mask) {
  if (!bias->is_by_constant(Op::lshr) || ones(bias->width - bias->number()) != mask) return false;
  Value signs = bias->in[0];
  return mask == 1 ? signs == x
                   : signs->is_by_constant(Op::ashr) && signs->in[0] == x && signs->number() + 1 == x->width;
}

// The x in x < 0 ? x + mask : x, which makes a shift round towards zero.
Value unbiased(Graph& g, Value value, uint64_t mask) {
  for (const size_t side : {0, 1}) {
    if (value->is(Op::add) && is_bias(value->in[side], value->in[1 - side], mask)) return value->in[1 - side];
    Value x = value->is(Op::select) ? value->in[2 - side] : nullptr;
    if (x == nullptr || value->in[1 + side] != g.with(Op::add, x, mask)) continue;
    if (value->in[0] == (side == 0 ? g.with(Op::slt, x, 0) : g.invert(g.with(Op::slt, x, 0)))) return x;
  }
  return nullptr;
}

// (x < 0 ? x + 7 : x) >> 3  =>  x / 8
Value power_quotient(Graph& g, const Node& n) {
  Value x = n.in[1]->is_constant() && n.number() + 1 < n.width ? unbiased(g, n.in[0], ones(n.number())) : nullptr;
  return x != nullptr ? g.with(Op::sdiv, x, uint64_t{1} << n.number()) : nullptr;
}

// ((x + bias) & 7) - bias  =>  x % 8
Value power_remainder(Graph& g, const Node& n) {
  for (const size_t side : {0, 1}) {
    Value masked = n.in[side];
    if (!masked->is_by_constant(Op::bit_and)) continue;
    const uint64_t mask = (side == 0 ? masked->number() : ~masked->number()) & ones(n.width);
    Value x = std::has_single_bit(mask + 1) && mask < ones(n.width - 1) ? unbiased(g, masked->in[0], mask) : nullptr;
    if (x != nullptr && (side == 0 ? is_bias(n.in[1], x, mask) : n.in[0] == x)) return g.with(Op::srem, x, mask + 1);
  }
  return nullptr;
}

// -x >= 0 ? -(-x & 7) : x & 7  =>  x % 8
Value mirrored_remainder(Graph& g, const Node& n) {
  for (const size_t side : {1, 2}) {
    Value masked = n.in[side];
    if (!masked->is_by_constant(Op::bit_and) || !n.in[3 - side]->is(Op::neg) ||
        !std::has_single_bit(masked->number() + 1) || masked->number() >= ones(n.width - 1))
      continue;
    Value opposite = g.apply(Op::neg, masked->in[0]);
    Value is_positive = g.with(Op::slt, opposite, 0);
    if (n.in[3 - side]->in[0] == g.with(Op::bit_and, opposite, masked->number()) &&
        n.in[0] == (side == 1 ? is_positive : g.invert(is_positive)))
      return g.with(Op::srem, masked->in[0], masked->number() + 1);
  }
  return nullptr;
}

// x - x / y * y  =>  x % y
Value remainder(Graph& g, const Node& n) {
  for (size_t side = n.is(Op::sub) ? 1 : 0; side < 2; ++side) {
    Value product = n.in[side];
    for (size_t place = 0; product->is(Op::mul) && place < 2; ++place) {
      Value quotient = product->in[place];
      const Op extension = quotient->is_extension() ? quotient->op : Op::zext;
      if (quotient->is_extension()) quotient = quotient->in[0];
      if (!quotient->is(Op::sdiv) && !quotient->is(Op::udiv)) continue;
      if (quotient->width != n.width && (extension == Op::sext) != quotient->is(Op::sdiv)) continue;
      Value divisor = g.extend(extension, quotient->in[1], n.width);
      if (product->in[1 - place] != (n.is(Op::sub) ? divisor : g.apply(Op::neg, divisor)) ||
          n.in[1 - side] != g.extend(extension, quotient->in[0], n.width))
        continue;
      return g.extend(
          extension,
          g.make(quotient->is(Op::sdiv) ? Op::srem : Op::urem, quotient->width, quotient->in, quotient->immediate),
          n.width);
    }
  }
  return nullptr;
}

// y == 0 ? 0 : x / y is how ARM divides, and what C's division becomes there. RISC-V gives -1, and x as the rest.
Value guarded_quotient(Graph& g, const Node& n) {
  Value quotient = n.in[2];
  const bool divides = quotient->is(Op::sdiv) || quotient->is(Op::udiv);
  const bool is_usual = divides ? n.in[1]->equals(0) || n.in[1]->equals(UINT64_MAX)
                                : (quotient->is(Op::srem) || quotient->is(Op::urem)) && n.in[1] == quotient->in[0];
  const bool is_one_instruction = is_usual && quotient->origin == g.origin;
  return is_one_instruction && n.in[0] == g.with(Op::eq, quotient->in[1], 0) ? quotient : nullptr;
}

// A dividend of two words whose upper one only extends the lower.
Value narrow_dividend(Graph& g, const Node& n) {
  const bool is_signed = n.is(Op::sdiv_wide) || n.is(Op::srem_wide);
  Value extension = is_signed ? g.with(Op::ashr, n.in[1], n.width - 1) : g.constant(0, n.width);
  if (n.in[0] != extension) return nullptr;
  const Op op = n.is(Op::udiv_wide) ? Op::udiv : n.is(Op::sdiv_wide) ? Op::sdiv : is_signed ? Op::srem : Op::urem;
  return g.make(op, n.width, {n.in[1], n.in[2]}, n.in[2]->is_constant() ? 0 : n.immediate);
}

}  // namespace

std::vector<Rule> division_rules() {
  using enum Op;
  return {
      {"narrow-dividend", {udiv_wide, sdiv_wide, urem_wide, srem_wide}, narrow_dividend},
      {"guarded-quotient", {select}, guarded_quotient},
      {"unsigned-quotient", {lshr, umul_high, extract}, unsigned_quotient},
      {"shifted-quotient", {udiv, lshr}, shifted_quotient},
      {"signed-quotient", {add, sub}, signed_quotient},
      {"power-quotient", {ashr}, power_quotient},
      {"power-remainder", {sub}, power_remainder},
      {"mirrored-remainder", {select}, mirrored_remainder},
      {"remainder", {add, sub}, remainder},
  };
}

}  // namespace rea::native::rules
