// Data processing, other than products.

#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

constexpr std::array shifts{Op::shl, Op::lshr, Op::ashr, Op::rotr};

// The last bit that goes out, for a count that is not zero.
Term shifted_out(Op op, Term value, Term count) {
  if (op == Op::rotr) return is_negative(apply(op, value, count));
  const Term almost = count.constant() == 1 ? value : apply(op, value, count - 1);
  return op == Op::shl ? is_negative(almost) : bit(almost, 0);
}

Term logical(Data kind, Term left, Term right) {
  switch (kind) {
    case Data::eor:
    case Data::teq:
      return left ^ right;
    case Data::orr:
      return left | right;
    case Data::orn:
      return left | ~right;
    case Data::bic:
      return left & ~right;
    default:
      return left & right;
  }
}

}  // namespace

Shifted Operations::shifted_by_immediate(unsigned rm, unsigned type, unsigned count) const {
  const Term value = r(rm);
  const Op op = shifts[type];
  if (count == 0 && op == Op::shl) return {value};
  if (count == 0 && op == Op::rotr)
    return {lshr(value, 1) | shl(zext(get(flag_c), 32), 31), [=] { return ir::bit(value, 0); }};
  if (count == 0) return {op == Op::lshr ? constant(0) : ashr(value, 31), [=] { return is_negative(value); }};
  return {apply(op, value, count), [=] { return shifted_out(op, value, value.like(count)); }};
}

Shifted Operations::shifted_by_register(unsigned rm, unsigned type, unsigned rs) const {
  const Term value = r(rm);
  const Term count = extract(r(rs), 8);
  const Op op = shifts[type];
  return {apply(op, value, count),
          [=, this] { return select(eq(count, 0), get(flag_c), shifted_out(op, value, count)); }};
}

Shifted Operations::immediate(uint32_t number, bool is_rotated) const {
  const Term value = constant(number);
  return is_rotated ? Shifted{value, [=] { return is_negative(value); }} : Shifted{value};
}

bool Operations::process(Data kind, bool sets_flags, unsigned rd, unsigned rn, const Shifted& operand) const {
  const bool only_tests = kind >= Data::tst && kind <= Data::cmn;
  // With the program counter it is a return from an exception.
  if (sets_flags && !only_tests && rd == program_counter) return false;
  const bool is_arithmetic = (kind >= Data::sub && kind <= Data::rsc) || kind == Data::cmp || kind == Data::cmn;
  Term right = operand.value;
  Term result;
  if (is_arithmetic) {
    Term left = r(rn);
    if (kind == Data::rsb || kind == Data::rsc) std::swap(left, right);
    const bool subtracts = kind != Data::add && kind != Data::adc && kind != Data::cmn;
    std::optional<Term> carry;
    if (kind >= Data::adc && kind <= Data::rsc) carry = subtracts ? ~get(flag_c) : get(flag_c);
    if (sets_flags || carry) {
      const ir::Arithmetic sum =
          subtracts ? subtract_with_flags(left, right, carry) : add_with_flags(left, right, carry);
      if (sets_flags) Flags::of(sum, subtracts).write(builder(), flag_n);
      result = sum.result;
    } else if (kind == Data::sub && rn == program_counter && right.constant()) {
      result = left + -right;
    } else {
      result = !subtracts ? left + right : left.constant() == 0 ? -right : left - right;
    }
  } else {
    result = kind == Data::mov ? right : kind == Data::mvn ? ~right : logical(kind, r(rn), right);
    if (sets_flags && operand.carry) set(flag_c, operand.carry());
    if (sets_flags) set(flag_n, is_negative(result));
    if (sets_flags) set(flag_z, eq(result, 0));
  }
  return only_tests || set_r_or_leave(rd, result);
}

bool Operations::set_with_sign_and_zero(unsigned rd, Term result, bool sets_flags) const {
  if (sets_flags) set(flag_n, is_negative(result));
  if (sets_flags) set(flag_z, eq(result, 0));
  return set_r(rd, extract(result, 32));
}

bool Operations::move_half(unsigned rd, uint32_t half, bool is_top) const {
  return set_r(rd, is_top ? insert(r(rd), builder().constant(half, 16), 16) : constant(half));
}

bool Operations::extend_and_add(unsigned kind, unsigned rd, unsigned rn, unsigned rm, unsigned rotation) const {
  if (kind % 4 == 1 || kind > 7) return false;
  const Term source = r(rm);
  const auto part = [&](Width width, unsigned offset, Width wider) {
    const unsigned from = (8 * rotation + offset) % 32;
    const Term narrow =
        from + width <= 32 ? extract(source, width, from) : extract(apply(Op::rotr, source, from), width);
    const Term extended = extend(narrow, wider, kind < 4);
    return rn == program_counter ? extended : extract(r(rn), wider, offset) + extended;
  };
  return set_r(rd, kind % 4 == 0 ? joined(part(8, 0, 16), part(8, 16, 16)) : part(kind % 2 == 0 ? 8 : 16, 0, 32));
}

bool Operations::reverse(Reversal kind, unsigned rd, unsigned rm) const {
  const Term value = r(rm);
  const auto swapped_half = [&](unsigned offset) { return apply(Op::byte_swap, extract(value, 16, offset)); };
  if (kind == Reversal::bytes_of_halves) return set_r(rd, joined(swapped_half(0), swapped_half(16)));
  if (kind == Reversal::signed_half) return set_r(rd, sext(swapped_half(0), 32));
  return set_r(rd, apply(kind == Reversal::bits ? Op::bit_reverse : Op::byte_swap, value));
}

bool Operations::extract_field(unsigned rd, unsigned rn, unsigned low, unsigned size, bool is_signed) const {
  return low + size <= 32 && set_r(rd, field_of(r(rn), low, size, is_signed));
}

bool Operations::insert_field(unsigned rd, unsigned rn, unsigned low, unsigned high) const {
  return low <= high && set_r(rd, with_field(r(rd), rn == program_counter ? constant(0) : r(rn), low, high + 1 - low));
}

bool Operations::pack_halves(unsigned rd, unsigned rn, Term other, bool keeps_top) const {
  const uint32_t kept = keeps_top ? 0xffff0000 : 0xffff;
  return set_r(rd, (r(rn) & kept) | (other & ~kept));
}

bool Operations::saturate_to(unsigned rd, Term value, unsigned size, bool is_signed) const {
  const uint64_t most = ones(is_signed ? size - 1 : size);
  return set_r(rd, minimum(maximum(value, constant(is_signed ? ~most : 0), true), constant(most), true));
}

bool Operations::add_saturating(unsigned rd, unsigned rm, unsigned rn, bool subtracts, bool doubles) const {
  const auto combined = [](Op op, Term left, Term right) {
    return saturate(apply(op, sext(left, 64), sext(right, 64)), 32, true, true);
  };
  const Term right = doubles ? combined(Op::add, r(rn), r(rn)) : r(rn);
  return set_r(rd, combined(subtracts ? Op::sub : Op::add, r(rm), right));
}

bool Operations::parallel(Parallel kind, Overflowing overflowing, bool is_signed, unsigned rd, unsigned rn,
                          unsigned rm) const {
  const Width width = kind >= Parallel::add8 ? 8 : 16;
  const bool crosses = kind == Parallel::add_subtract || kind == Parallel::subtract_add;
  const Lanes left = regroup(Lanes{r(rn)}, width);
  const Lanes right = regroup(Lanes{r(rm)}, width);
  Lanes results;
  for (size_t lane = 0; lane < left.size(); ++lane) {
    const bool subtracts = crosses ? (lane == 0) == (kind == Parallel::add_subtract)
                                   : kind == Parallel::subtract16 || kind == Parallel::subtract8;
    const Term exact = apply(subtracts ? Op::sub : Op::add, extend(left[lane], 32, is_signed),
                             extend(right[crosses ? 1 - lane : lane], 32, is_signed));
    results.push_back(overflowing == Overflowing::saturates
                          ? saturate(exact, width, true, is_signed)
                          : extract(exact, width, overflowing == Overflowing::halves ? 1 : 0));
    if (overflowing != Overflowing::wraps) continue;
    const Term is_ge = is_signed || subtracts ? ~is_negative(exact) : ir::bit(exact, width);
    for (unsigned byte = 0; byte < width / 8U; ++byte) set(first_ge + lane * width / 8 + byte, is_ge);
  }
  return set_r(rd, regroup(results, 32).front());
}

bool Operations::select_bytes(unsigned rd, unsigned rn, unsigned rm) const {
  size_t flag = first_ge;
  const Lanes bytes = each(regroup(Lanes{r(rn)}, 8), regroup(Lanes{r(rm)}, 8),
                           [&](Term first, Term second) { return select(get(flag++), first, second); });
  return set_r(rd, regroup(bytes, 32).front());
}

}  // namespace rea::native::arm_lifting
