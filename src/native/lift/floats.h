#pragma once

// Floating-point semantics that architectures share.

#include "native/lift/idioms.h"

namespace rea::native::ir {

// Times two to the power of `exponent`.
inline Term scaled(Term value, int64_t exponent) {
  if (exponent == 0) return value;
  return apply(Op::fmul, value, value.width == 64 ? (1023 + exponent) << 52 : (127 + exponent) << 23);
}

// The hardware saturates a number that does not fit. Here the result is unspecified, as that of C's cast is.
inline Term to_integer(Term value, Width width, bool is_signed, Rounding rounding, unsigned fraction_bits = 0) {
  const Term whole = rounding == Rounding::towards_zero ? scaled(value, fraction_bits) : fround(value, rounding);
  return convert(is_signed ? Op::to_signed : Op::to_unsigned, whole, width);
}

inline Term to_float(Term value, Width width, bool is_signed, unsigned fraction_bits = 0) {
  return scaled(convert(is_signed ? Op::from_signed : Op::from_unsigned, value, width), -int64_t{fraction_bits});
}

inline Term fneg_if(bool negates, Term value) { return negates ? apply(Op::fneg, value) : value; }

}  // namespace rea::native::ir
