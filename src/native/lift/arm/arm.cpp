// The encodings of the ARM instruction set.

#include <algorithm>
#include <bit>

#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

class Arm : Operations {
 public:
  using Operations::Operations;

  bool lift() const {
    if (bits(31, 28) == 0b1111) return unconditional();
    const bool is_miscellaneous = bits(24, 23) == 0b10 && !bit(20);
    switch (bits(27, 25)) {
      case 0b000:
        if (bit(7) && bit(4)) return bits(6, 5) != 0 ? extra_transfer() : bit(24) ? synchronise() : products();
        if (is_miscellaneous) return bit(7) ? half_products() : miscellaneous();
        if (matches(0x0fffffff, 0x01a0f00e)) return branch_and_exchange(link_register, false);  // mov pc, lr
        if (!bit(4)) return data(shifted_register());
        return !names_counter({0, 8, 12, 16}) && data(shifted_by_register(rm(), bits(6, 5), rs()));
      case 0b001:
        if (!is_miscellaneous) return data(immediate(std::rotr(bits(7, 0), static_cast<int>(2 * rs())), rs() != 0));
        if (!bit(21)) return move_half(rd(), rn() << 12 | bits(11, 0), bit(22));
        return matches(0x0ffffffe, 0x0320f000) || matches(0x0fffffff, 0x0320f014);  // nop, yield and csdb
      case 0b010:
        return transfer(constant(bits(11, 0)));
      case 0b011:
        return bit(4) ? media() : transfer(shifted_register().value);
      case 0b100:
        return !bit(22) && move_block({rn(), bits(15, 0), bit(20), bit(23), bit(24), bit(21)});
      case 0b101:
        return bit(24) ? call(relative(4 * signed_bits(23, 0))) : jump(relative(4 * signed_bits(23, 0)));
      default:
        return bits(27, 24) == 0b1111 ? perform(Op::system_call) : lift_coprocessor(*this);
    }
  }

 private:
  unsigned rn() const { return number_at(16); }
  unsigned rd() const { return number_at(12); }
  unsigned rs() const { return number_at(8); }
  unsigned rm() const { return number_at(0); }
  Product product(bool adds = true) const { return {rn(), rm(), rs(), adds ? rd() : program_counter}; }
  bool names_counter(std::initializer_list<unsigned> fields) const {
    return std::ranges::any_of(fields, [&](unsigned low) { return number_at(low) == program_counter; });
  }

  Shifted shifted_register() const { return shifted_by_immediate(rm(), bits(6, 5), bits(11, 7)); }
  bool data(const Shifted& operand) const {
    return process(static_cast<Data>(bits(24, 21)), bit(20), rd(), rn(), operand);
  }

  bool unconditional() const {
    if (bits(27, 25) == 0b101) return call(relative(4 * signed_bits(23, 0) + 2 * bits(24, 24)));
    const bool is_preload = matches(0xfc30f000, 0xf410f000) && !(bit(25) && bit(4));
    if (is_preload || word() == 0xf57ff01f) return true;  // or clrex
    if (matches(0xffffffc0, 0xf57ff040)) return bits(5, 4) != 0b11 && perform(Op::fence);
    return bits(27, 24) == 0b1110 && lift_coprocessor(*this);
  }

  bool miscellaneous() const {
    if (matches(0x0fffffd0, 0x012fff10)) return branch_and_exchange(rm(), bit(5));
    if (matches(0x0fff0ff0, 0x016f0f10)) return set_r(rd(), apply(Op::leading_zeros, r(rm())));
    if (matches(0x0f900ff0, 0x01000050)) return add_saturating(rd(), rm(), rn(), bit(21), bit(22));
    return matches(0x0ff000f0, 0x01200070) && perform(Op::trap);
  }

  bool products() const {
    if (names_counter({0, 8, 12, 16})) return false;
    if (bit(23)) return multiply_long(product(), bit(22), bit(21), bit(20));
    if (!bit(22)) return multiply(product(bit(21)), false, bit(20));
    return !bit(20) && (bit(21) ? multiply(product(), true, false) : multiply_and_add_both(product()));
  }

  bool half_products() const {
    if (names_counter({0, 8, 12, 16})) return false;
    if (bits(22, 21) == 0b01) return multiply_by_half(product(!bit(5)), bit(6));
    if (bits(22, 21) == 0b10) return multiply_halves_long(product(), bit(5), bit(6));
    return multiply_halves(product(!bit(21)), bit(5), bit(6));
  }

  bool synchronise() const {
    if (matches(0x0fb00ff0, 0x01000090)) {
      const Term value = extract(r(rm()), bit(22) ? 8 : 32);
      return set_r(rd(), zext(builder().emit(Op::exchange, value.width, {r(rn()), value}), 32));
    }
    const Width width = std::array<Width, 4>{32, 64, 8, 16}[bits(22, 21)];
    const unsigned rt = bit(20) ? rd() : rm();
    if (!bit(23) || rs() != 0b1111 || (width == 64 && rt % 2 != 0)) return false;
    if (bit(20)) return rm() == 0b1111 && load_exclusive(rt, rt + 1, width, r(rn()));
    return store_exclusive(rd(), rt, rt + 1, width, r(rn()));
  }

  Addressing addressing(Term offset) const { return {rn(), offset, bit(23), bit(24), !bit(24) || bit(21)}; }
  bool transfer(Term offset) const { return move_one(bit(20), rd(), bit(22) ? 8 : 32, false, addressing(offset)); }

  bool extra_transfer() const {
    if (!bit(22) && rs() != 0) return false;
    const Addressing at = addressing(bit(22) ? constant(rs() << 4 | rm()) : r(rm()));
    if (bit(20) || !bit(6)) return move_one(bit(20), rd(), bit(5) ? 16 : 8, bit(6), at);
    const bool loads_over_offset = !bit(22) && !bit(5) && rm() / 2 == rd() / 2;
    return !loads_over_offset && rd() % 2 == 0 && rd() != link_register && move_two(!bit(5), rd(), rd() + 1, at);
  }

  bool media() const {
    switch (bits(24, 23)) {
      case 0b00: {
        const unsigned kind = bits(7, 5);
        if (bits(21, 20) == 0 || kind == 5 || kind == 6) return false;
        return parallel(static_cast<Parallel>(std::min(kind, 5U)), static_cast<Overflowing>(bits(21, 20) - 1), !bit(22),
                        rd(), rn(), rm());
      }
      case 0b01:
        return packing();
      case 0b10:
        if (bits(22, 20) == 0 && !bit(7)) return multiply_dual(product(), bit(6), bit(5));
        if (bits(22, 20) == 0b101 && bit(7) == bit(6)) return multiply_high(product(), bit(6), bit(5));
        return !bit(22) && bit(20) && bits(7, 5) == 0 && divide(product(), !bit(21));
      default:
        if (bit(21) && bits(6, 5) == 0b10) return extract_field(rd(), rm(), bits(11, 7), bits(20, 16) + 1, !bit(22));
        if (bits(22, 21) == 0b10 && bits(6, 5) == 0) return insert_field(rd(), rm(), bits(11, 7), bits(20, 16));
        return matches(0x0ff000f0, 0x07f000f0) && perform(Op::trap);
    }
  }

  bool packing() const {
    if (!bit(5)) {
      const Term value = shifted_register().value;
      if (bit(21)) return saturate_to(rd(), value, bits(20, 16) + (bit(22) ? 0 : 1), !bit(22));
      return bits(22, 20) == 0 && pack_halves(rd(), rn(), value, bit(6));
    }
    if (bits(7, 6) == 0b01) return extend_and_add(bits(22, 20), rd(), rn(), rm(), bits(11, 10));
    if (matches(0x00700ff0, 0x00000fb0)) return select_bytes(rd(), rn(), rm());
    return matches(0x003f0f70, 0x003f0f30) && reverse(static_cast<Reversal>(2 * bits(22, 22) + bits(7, 7)), rd(), rm());
  }
};

}  // namespace

bool lift_arm(const Context& context) { return Arm(context).lift(); }

}  // namespace rea::native::arm_lifting
