#pragma once

// Operations on one value, which scalar and vector instructions share.

#include "native/lift/aarch64/context.h"

namespace rea::native::aarch64 {

inline Term shift_right(Term value, ir::Operand count, bool is_signed) {
  return apply(is_signed ? Op::ashr : Op::lshr, value, count);
}

// Adding the last bit shifted out cannot overflow, as adding half beforehand could.
inline Term rounding_shift_right(Term value, Term count, bool is_signed) {
  return shift_right(value, count, is_signed) + (shift_right(value, count - 1, is_signed) & 1);
}

inline Term widened(Term value, bool is_signed) { return extend(value, 2 * value.width, is_signed); }

inline Term leading_sign_bits(Term value) { return apply(Op::leading_zeros, value ^ ashr(value, value.width - 1)) - 1; }

// What a signed result saturates to when it overflows on the side of this value's sign.
inline Term signed_limit(Term value) {
  const uint64_t most = ones(value.width - 1);
  return select(is_negative(value), value.like(~most), most);
}

// By the two bits that encode it.
inline Rounding rounding_mode(unsigned rmode) {
  return std::array{Rounding::nearest_even, Rounding::up, Rounding::down, Rounding::towards_zero}[rmode];
}

// FMIN and FMAX give a NaN if either operand is one. FMINNM and FMAXNM pass over it.
inline Term float_extreme(Term left, Term right, bool is_minimum, bool passes_over_nan) {
  const Term extreme = apply(is_minimum ? Op::fmin : Op::fmax, left, right);
  return passes_over_nan ? extreme : select(apply(Op::funordered, left, right), apply(Op::fadd, left, right), extreme);
}

}  // namespace rea::native::aarch64
