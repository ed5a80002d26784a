#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

Term half(Term value, bool is_top, Width width = 32) { return sext(extract(value, 16, is_top ? 16 : 0), width); }

bool add_and_set(const Context& in, const Product& of, Term product) {
  return in.set_r(of.rd, of.ra == program_counter ? product : in.r(of.ra) + product);
}

bool set_both(const Context& in, const Product& of, Term result) {
  return of.rd != of.ra && in.set_r(of.ra, extract(result, 32)) && in.set_r(of.rd, extract(result, 32, 32));
}

}  // namespace

bool Operations::multiply(const Product& of, bool subtracts, bool sets_flags) const {
  const Term product = r(of.rn) * r(of.rm);
  if (of.ra == program_counter) return !subtracts && set_with_sign_and_zero(of.rd, product, sets_flags);
  return set_with_sign_and_zero(of.rd, apply(subtracts ? Op::sub : Op::add, r(of.ra), product), sets_flags);
}

bool Operations::multiply_halves(const Product& of, bool n_is_top, bool m_is_top) const {
  return add_and_set(*this, of, half(r(of.rn), n_is_top) * half(r(of.rm), m_is_top));
}

bool Operations::multiply_by_half(const Product& of, bool m_is_top) const {
  return add_and_set(*this, of, extract(sext(r(of.rn), 64) * half(r(of.rm), m_is_top, 64), 32, 16));
}

bool Operations::multiply_dual(const Product& of, bool subtracts, bool swaps) const {
  const auto product = [&](bool is_top) { return half(r(of.rn), is_top) * half(r(of.rm), is_top != swaps); };
  return add_and_set(*this, of, apply(subtracts ? Op::sub : Op::add, product(false), product(true)));
}

bool Operations::multiply_high(const Product& of, bool subtracts, bool rounds) const {
  if (!subtracts && !rounds) return add_and_set(*this, of, apply(Op::smul_high, r(of.rn), r(of.rm)));
  if (subtracts && of.ra == program_counter) return false;
  const Term start = joined(constant(rounds ? 0x80000000 : 0), of.ra == program_counter ? constant(0) : r(of.ra));
  const Term sum = apply(subtracts ? Op::sub : Op::add, start, sext(r(of.rn), 64) * sext(r(of.rm), 64));
  return set_r(of.rd, extract(sum, 32, 32));
}

bool Operations::multiply_long(const Product& of, bool is_signed, bool accumulates, bool sets_flags) const {
  const Term left = r(of.rn);
  const Term right = r(of.rm);
  if (!accumulates && !sets_flags) {
    return of.rd != of.ra && set_r(of.ra, left * right) &&
           set_r(of.rd, apply(is_signed ? Op::smul_high : Op::umul_high, left, right));
  }
  const Term product = extend(left, 64, is_signed) * extend(right, 64, is_signed);
  const Term result = accumulates ? joined(r(of.ra), r(of.rd)) + product : product;
  return set_with_sign_and_zero(of.ra, result, sets_flags) && set_both(*this, of, result);
}

bool Operations::multiply_halves_long(const Product& of, bool n_is_top, bool m_is_top) const {
  return set_both(*this, of, joined(r(of.ra), r(of.rd)) + half(r(of.rn), n_is_top, 64) * half(r(of.rm), m_is_top, 64));
}

bool Operations::multiply_and_add_both(const Product& of) const {
  const auto wide = [&](unsigned number) { return zext(r(number), 64); };
  return set_both(*this, of, wide(of.rn) * wide(of.rm) + wide(of.ra) + wide(of.rd));
}

bool Operations::divide(const Product& of, bool is_signed) const {
  const Term divisor = r(of.rm);
  const Term quotient = apply(is_signed ? Op::sdiv : Op::udiv, r(of.rn), divisor);
  return of.ra == program_counter && set_r(of.rd, select(eq(divisor, 0), constant(0), quotient));
}

}  // namespace rea::native::arm_lifting
