// Data processing on the general registers.

#include "native/lift/aarch64/groups.h"
#include "native/lift/aarch64/lane.h"

namespace rea::native::aarch64 {
namespace {

constexpr std::array shifts{Op::shl, Op::lshr, Op::ashr, Op::rotr};

class Integer : Context {
 public:
  explicit Integer(const Context& context) : Context(context) {}

  bool with_immediate() const {
    switch (bits(25, 23)) {
      case 0b000:
      case 0b001:
        return pc_relative();
      case 0b010:
        return add_or_subtract(x_or_sp(rn(), width_), constant(bits(21, 10) << (bit(22) ? 12 : 0), width_), true);
      case 0b100:
        return bit_mask() && logical(constant(*bit_mask(), width_), true);
      case 0b101:
        return move_wide();
      case 0b110:
        return bit_field();
      case 0b111:
        return extract_from_pair();
      default:
        return false;
    }
  }

  bool with_registers() const {
    if (!bit(28)) return bit(24) && bit(21) ? add_extended() : with_shifted_register();
    if (bit(24)) return bits(30, 29) == 0 && multiply();
    switch (bits(23, 21)) {
      case 0b000:
        return bits(15, 10) == 0 && add_with_carry();
      case 0b010:
        return bit(29) && !bit(10) && !bit(4) && conditional_compare();
      case 0b100:
        return !bit(29) && !bit(11) && conditional_select();
      case 0b110:
        return !bit(29) && (bit(30) ? rm() == 0 && one_source() : two_sources());
      default:
        return false;
    }
  }

 private:
  Term first() const { return x(rn(), width_); }
  Term second() const { return x(rm(), width_); }
  bool subtracts() const { return bit(30); }
  bool sets_flags() const { return bit(29); }

  bool pc_relative() const {
    const int64_t offset = signed_bits(23, 5) * 4 + bits(30, 29);
    return set_x(rd(), relative(bit(31) ? offset * 4096 - static_cast<int64_t>(address().value & ones(12)) : offset));
  }

  ir::Arithmetic arithmetic(Term left, Term right, std::optional<Term> carry = {}) const {
    return subtracts() ? subtract_with_flags(left, right, carry) : add_with_flags(left, right, carry);
  }

  Flags flags_of(const ir::Arithmetic& sum) const { return Flags::of(sum, subtracts()); }

  bool set_with_flags(const ir::Arithmetic& sum) const { return set_flags(flags_of(sum)) && set_x(rd(), sum.result); }

  bool add_or_subtract(Term left, Term right, bool may_set_sp) const {
    if (sets_flags()) return set_with_flags(arithmetic(left, right));
    Term result = left;
    if (right.constant() != 0) result = !subtracts() ? left + right : left.constant() == 0 ? -right : left - right;
    return may_set_sp ? set_x_or_sp(rd(), result) : set_x(rd(), result);
  }

  bool add_extended() const {
    if (bits(23, 22) != 0 || bits(12, 10) > 4) return false;
    const Term left = x_or_sp(rn(), width_);
    return add_or_subtract(left, shifted(Op::shl, extended_register(width_), bits(12, 10)), true);
  }

  bool add_with_carry() const {
    const ir::Arithmetic sum = arithmetic(first(), second(), subtracts() ? ~flag(flag_c) : flag(flag_c));
    return sets_flags() ? set_with_flags(sum) : set_x(rd(), sum.result);
  }

  bool with_shifted_register() const {
    const Op shift = shifts[bits(23, 22)];
    if (bits(15, 10) >= width_) return false;
    const Term right = shifted(shift, second(), bits(15, 10));
    if (bit(24)) return shift != Op::rotr && add_or_subtract(first(), right, false);
    return logical(bit(21) ? ~right : right, false);
  }

  bool logical(Term right, bool may_set_sp) const {
    const unsigned opc = bits(30, 29);
    const Op op = std::array{Op::bit_and, Op::bit_or, Op::bit_xor, Op::bit_and}[opc];
    const Term result = op == Op::bit_or && rn() == 31 ? right : apply(op, first(), right);
    if (opc != 0b11) return may_set_sp ? set_x_or_sp(rd(), result) : set_x(rd(), result);
    return set_flags({is_negative(result), eq(result, 0), constant(0, 1), constant(0, 1)}) && set_x(rd(), result);
  }

  bool move_wide() const {
    const unsigned opc = bits(30, 29);
    const unsigned offset = 16 * bits(22, 21);
    if (opc == 0b01 || offset >= width_) return false;
    if (opc == 0b11) return set_x(rd(), insert(x(rd(), width_), constant(bits(20, 5), 16), offset));
    const uint64_t number = uint64_t{bits(20, 5)} << offset;
    return set_x(rd(), constant(opc == 0b00 ? ~number : number, width_));
  }

  bool bit_field() const {
    const unsigned opc = bits(30, 29);
    const unsigned immr = bits(21, 16);
    const unsigned imms = bits(15, 10);
    if (opc == 0b11 || bit(22) != bit(31) || immr >= width_ || imms >= width_) return false;
    const bool moves_up = imms < immr;
    const unsigned from = moves_up ? 0 : immr;
    const unsigned to = moves_up ? width_ - immr : 0;
    const unsigned size = imms + 1 - from;
    const bool is_plain_shift = moves_up && to + size == width_;
    const Term moved = shifted(Op::shl, is_plain_shift ? first() : field_of(first(), from, size, opc == 0b00), to);
    return set_x(rd(), opc == 0b01 ? (x(rd(), width_) & ~(ones(size) << to)) | moved : moved);
  }

  bool extract_from_pair() const {
    const unsigned count = bits(15, 10);
    if (bits(30, 29) != 0 || bit(22) != bit(31) || bit(21) || count >= width_) return false;
    if (rn() == rm() || count == 0) return set_x(rd(), shifted(Op::rotr, second(), count));
    return set_x(rd(), shl(first(), width_ - count) | lshr(second(), count));
  }

  bool conditional_compare() const {
    return set_flags_conditionally(flags_of(arithmetic(first(), bit(11) ? constant(rm(), width_) : second())));
  }

  bool conditional_select() const {
    const bool inverts = bit(30);
    const bool increments = bit(10);
    if (rn() == 31 && rm() == 31 && inverts != increments && bits(15, 13) != 0b111) {
      return set_x(rd(), extend(holds(bits(15, 12) ^ 1), width_, inverts));  // CSET and CSETM
    }
    Term other = second();
    if (inverts) other = increments ? -other : ~other;
    if (increments && !inverts) other = other + 1;
    return set_x(rd(), select(holds(bits(15, 12)), first(), other));
  }

  // In each part of the register that is this wide.
  bool reverse_bytes(Width part) const {
    if (part > width_) return false;
    const Lanes parts = each(regroup(Lanes{first()}, part), [](Term value) { return apply(Op::byte_swap, value); });
    return set_x(rd(), regroup(parts, width_).front());
  }

  bool one_source() const {
    switch (bits(15, 10)) {
      case 0b000:
        return set_x(rd(), apply(Op::bit_reverse, first()));
      case 0b001:
      case 0b010:
      case 0b011:
        return reverse_bytes(8U << bits(11, 10));
      case 0b100:
        return set_x(rd(), apply(Op::leading_zeros, first()));
      case 0b101:
        return set_x(rd(), leading_sign_bits(first()));
      default:
        return false;
    }
  }

  bool two_sources() const {
    const Term left = first();
    const Term right = second();
    if (bits(15, 12) == 0b0010) return set_x(rd(), apply(shifts[bits(11, 10)], left, right & (width_ - 1)));
    if (bits(15, 11) != 0b00001) return false;
    return set_x(rd(), select(eq(right, 0), left.like(0), apply(bit(10) ? Op::sdiv : Op::udiv, left, right)));
  }

  bool multiply() const {
    const bool is_signed = !bit(23);
    if (bits(23, 21) == 0) return accumulate(first() * second());
    if (!bit(31)) return false;
    if (bits(22, 21) == 0b01) return accumulate(widened(x(rn(), 32), is_signed) * widened(x(rm(), 32), is_signed));
    if (bits(22, 21) != 0b10 || bit(15)) return false;
    return set_x(rd(), apply(is_signed ? Op::smul_high : Op::umul_high, first(), second()));
  }

  bool accumulate(Term product) const {
    if (ra() == 31) return set_x(rd(), bit(15) ? -product : product);
    return set_x(rd(), apply(bit(15) ? Op::sub : Op::add, x(ra(), width_), product));
  }

  Width width_ = general_width();
};

}  // namespace

bool lift_data_immediate(const Context& context) { return Integer(context).with_immediate(); }
bool lift_data_register(const Context& context) { return Integer(context).with_registers(); }

}  // namespace rea::native::aarch64
