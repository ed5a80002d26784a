#include "native/lift/idioms.h"

#include <bit>

namespace rea::native::ir {

Term field_of(Term value, unsigned offset, unsigned size, bool is_signed) {
  const Width width = value.width;
  if (offset + size == width) return shifted(is_signed ? Op::ashr : Op::lshr, value, offset);
  if (size >= 8 && std::has_single_bit(size)) return extend(extract(value, size, offset), width, is_signed);
  if (is_signed) return ashr(shl(value, width - offset - size), width - size);
  return shifted(Op::lshr, value, offset) & ones(size);
}

Term with_field(Term whole, Term part, unsigned offset, unsigned size) {
  const Term cleared = whole & ~(ones(size) << offset);
  if (part.constant() == 0) return cleared;
  return cleared | shifted(Op::shl, offset + size == whole.width ? part : part & ones(size), offset);
}

Term joined(Term low, Term high) { return insert(zext(low, 2 * low.width), high, low.width); }

Arithmetic add_with_flags(Term left, Term right, std::optional<Term> carry) {
  const Term result = carry ? left + right + zext(*carry, left.width) : left + right;
  // With a carry in, a sum that comes back round to `left` has wrapped too.
  const auto fell = [&](Op below, Op at_most) {
    const Term strictly = apply(below, result, left);
    return carry ? select(*carry, apply(at_most, result, left), strictly) : strictly;
  };
  return {result, fell(Op::ult, Op::ule), fell(Op::slt, Op::sle) ^ is_negative(right)};
}

Arithmetic subtract_with_flags(Term left, Term right, std::optional<Term> borrow) {
  const Term result = borrow ? left - right - zext(*borrow, left.width) : left - right;
  const auto is_less = [&](Op below, Op at_most) {
    const Term strictly = apply(below, left, right);
    return borrow ? select(*borrow, apply(at_most, left, right), strictly) : strictly;
  };
  return {result, is_less(Op::ult, Op::ule), is_less(Op::slt, Op::sle) ^ is_negative(result)};
}

Term minimum(Term left, Term right, bool is_signed) {
  return select(apply(is_signed ? Op::slt : Op::ult, left, right), left, right);
}
Term maximum(Term left, Term right, bool is_signed) {
  return select(apply(is_signed ? Op::slt : Op::ult, left, right), right, left);
}
Term absolute(Term value) { return select(is_negative(value), -value, value); }
Term extend(Term value, Width width, bool is_signed) { return is_signed ? sext(value, width) : zext(value, width); }

Term saturate(Term value, Width width, bool from_signed, bool to_signed) {
  const uint64_t most = UINT64_MAX >> (64 - width + (to_signed ? 1 : 0));
  if (from_signed) value = maximum(value, value.like(to_signed ? ~most : 0), true);
  return extract(minimum(value, value.like(most), from_signed), width);
}

Lanes regroup(const Lanes& lanes, Width width) {
  Lanes result;
  unsigned filled = 0;
  for (const Term& lane : lanes) {
    if (lane.width >= width) {
      for (unsigned offset = 0; offset < lane.width; offset += width) result.push_back(extract(lane, width, offset));
      continue;
    }
    if (filled == 0) result.push_back(zext(lane, width));
    if (filled != 0) result.back() = insert(result.back(), lane, filled);
    filled = (filled + lane.width) % width;
  }
  return result;
}

Lanes slice(const Lanes& lanes, size_t first, size_t count) {
  const auto part = std::span(lanes).subspan(first, count);
  return {part.begin(), part.end()};
}

Lanes concatenate(Lanes low, const Lanes& high) {
  low.insert(low.end(), high.begin(), high.end());
  return low;
}

Lanes each(const Lanes& lanes, const std::function<Term(Term)>& operation) {
  Lanes result;
  for (const Term& lane : lanes) result.push_back(operation(lane));
  return result;
}

Lanes each(const Lanes& left, const Lanes& right, const std::function<Term(Term, Term)>& operation) {
  Lanes result;
  for (size_t lane = 0; lane < left.size(); ++lane) result.push_back(operation(left[lane], right[lane]));
  return result;
}

Lanes pairwise(const Lanes& lanes, const std::function<Term(Term, Term)>& operation) {
  Lanes result;
  for (size_t lane = 0; lane < lanes.size(); lane += 2) result.push_back(operation(lanes[lane], lanes[lane + 1]));
  return result;
}

// The word that holds the lane is chosen, and the lane shifted out of it: far fewer nodes than a choice among lanes.
Term pick(const Lanes& lanes, Term index) {
  const Width width = lanes.front().width;
  const unsigned in_word = 64 / width;
  const Lanes words = regroup(lanes, 64);
  const Term number = lshr(index, std::countr_zero(in_word));
  Term word = words.front();
  for (size_t other = 1; other < words.size(); ++other) word = select(eq(number, other), words[other], word);
  return extract(lshr(word, (index & (in_word - 1)) * width), width);
}

}  // namespace rea::native::ir
