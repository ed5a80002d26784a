#pragma once

// What ARM and AArch64 have in common. Both keep N, Z, C and V in that order in their register files.

#include "native/lift/floats.h"

namespace rea::native::arm_family {

using ir::Op, ir::Term, ir::Width, ir::ones;

struct Flags {
  Term n, z, c, v;

  // After a subtraction, C is set if there was no borrow.
  static Flags of(const ir::Arithmetic& sum, bool subtracts) {
    return {is_negative(sum.result), eq(sum.result, 0), subtracts ? ~sum.carry : sum.carry, sum.overflow};
  }
  static Flags of_floats(Term left, Term right) {
    const Term is_less = apply(Op::flt, left, right);
    return {is_less, apply(Op::feq, left, right), ~is_less, apply(Op::funordered, left, right)};
  }

  void write(ir::Builder& builder, size_t first_flag) const {
    for (const Term& flag : {n, z, c, v}) builder.set(first_flag++, flag);
  }
};

// By the four bits that encode a condition.
inline Term holds(ir::Builder& builder, size_t first_flag, unsigned condition) {
  enum : size_t { n, z, c, v };
  const auto flag = [&](size_t which) { return builder.get(first_flag + which); };
  const auto negated_if = [&](bool negates, Term test) { return negates ? ~test : test; };
  const bool is_odd = condition % 2 != 0;
  switch (condition / 2) {
    case 0b000:
      return negated_if(is_odd, flag(z));
    case 0b001:
      return negated_if(is_odd, flag(c));
    case 0b010:
      return negated_if(is_odd, flag(n));
    case 0b011:
      return negated_if(is_odd, flag(v));
    case 0b100:
      return negated_if(!is_odd, ~flag(c) | flag(z));
    case 0b101:
      return negated_if(!is_odd, flag(n) ^ flag(v));
    case 0b110:
      return negated_if(!is_odd, (flag(n) ^ flag(v)) | flag(z));
    default:
      return builder.constant(1, 1);
  }
}

// The number that an 8-bit floating-point immediate stands for.
inline uint64_t expanded_float(uint64_t imm8, Width width) {
  const unsigned fraction_bits = width == 64 ? 52 : 23;
  const uint64_t bias = ones(width - fraction_bits - 2);
  const uint64_t exponent = bias - 3 + ((imm8 >> 4 & 7) ^ 4);
  return (imm8 >> 7) << (width - 1) | exponent << fraction_bits | (imm8 & 15) << (fraction_bits - 4);
}

}  // namespace rea::native::arm_family
