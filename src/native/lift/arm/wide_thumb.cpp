// Thumb's encodings of 32 bits.

#include <bit>

#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

class WideThumb : Operations {
 public:
  using Operations::Operations;

  bool lift() const {
    if (bits(28, 27) == 0b10) return bit(15) ? control() : bit(25) ? plain_immediate() : data(modified_immediate());
    if (bit(26)) return bits(25, 24) != 0b11 && lift_coprocessor(*this);
    if (!bit(28)) return bit(25) ? with_shifted_register() : bit(22) ? dual_or_exclusive() : block();
    if (!bit(25)) return single_transfer();
    if (!bit(24)) return rt() == 0b1111 && with_registers();
    return bit(23) ? long_products() : bits(7, 6) == 0 && products();
  }

 private:
  unsigned rn() const { return number_at(16); }
  unsigned rt() const { return number_at(12); }
  unsigned rd() const { return number_at(8); }
  unsigned rm() const { return number_at(0); }
  unsigned shift_count() const { return bits(14, 12) << 2 | bits(7, 6); }
  uint32_t imm12() const { return bits(26, 26) << 11 | bits(14, 12) << 8 | bits(7, 0); }
  Product product() const { return {rd(), rn(), rm(), rt()}; }

  Shifted modified_immediate() const {
    const uint32_t code = imm12();
    if (code >> 10 != 0) return immediate(std::rotr(0x80 | bits(6, 0), static_cast<int>(code >> 7)), true);
    return immediate(bits(7, 0) * std::array{1U, 0x00010001U, 0x01000100U, 0x01010101U}[code >> 8], false);
  }

  bool data(const Shifted& operand) const {
    const bool only_tests = rd() == program_counter && bit(20);
    const bool moves = rn() == program_counter;
    const auto as = [&](Data kind) {
      const bool is_move = kind == Data::mov || kind == Data::mvn;
      return (only_tests || rd() != program_counter) && moves == is_move && process(kind, bit(20), rd(), rn(), operand);
    };
    switch (bits(24, 21)) {
      case 0b0000:
        return as(only_tests ? Data::tst : Data::and_);
      case 0b0001:
        return as(Data::bic);
      case 0b0010:
        return as(moves ? Data::mov : Data::orr);
      case 0b0011:
        return as(moves ? Data::mvn : Data::orn);
      case 0b0100:
        return as(only_tests ? Data::teq : Data::eor);
      case 0b1000:
        return as(only_tests ? Data::cmn : Data::add);
      case 0b1010:
        return as(Data::adc);
      case 0b1011:
        return as(Data::sbc);
      case 0b1101:
        return as(only_tests ? Data::cmp : Data::sub);
      default:
        return bits(24, 21) == 0b1110 && as(Data::rsb);
    }
  }

  bool with_shifted_register() const {
    if (bit(15) || rm() == program_counter) return false;
    const Shifted operand = shifted_by_immediate(rm(), bits(5, 4), shift_count());
    if (bits(24, 21) != 0b0110) return data(operand);
    return !bit(20) && !bit(4) && pack_halves(rd(), rn(), operand.value, bit(5));
  }

  bool plain_immediate() const {
    if (bit(24) && (bit(26) || bit(5))) return false;
    switch (bits(24, 20)) {
      case 0b00000:
      case 0b01010:
        return set_r(rd(), displaced(base(rn()), bit(23) ? -int64_t{imm12()} : imm12()));
      case 0b00100:
      case 0b01100:
        return move_half(rd(), rn() << 12 | imm12(), bit(23));
      case 0b10100:
      case 0b11100:
        return extract_field(rd(), rn(), shift_count(), bits(4, 0) + 1, !bit(23));
      case 0b10110:
        return insert_field(rd(), rn(), shift_count(), bits(4, 0));
      default:
        if (!bit(24) || bit(22) || bit(20) || (bit(21) && shift_count() == 0)) return false;
        return saturate_to(rd(), shifted_by_immediate(rn(), 2 * bits(21, 21), shift_count()).value,
                           bits(4, 0) + (bit(23) ? 0 : 1), !bit(23));
    }
  }

  bool control() const {
    if (bit(14) || bit(12)) {
      const uint32_t flipped = (bits(13, 13) << 1 | bits(11, 11)) ^ (bit(26) ? 0 : 3);
      const int64_t offset =
          sign_extended(bits(26, 26) << 24 | flipped << 22 | bits(25, 16) << 12 | bits(10, 0) << 1, 25);
      if (!bit(14)) return jump(relative(offset));
      return bit(12) ? call(relative(offset)) : !bit(0) && call(relative_to_word(offset));
    }
    if (bits(25, 23) != 0b111) {
      const uint32_t high = bits(26, 26) << 2 | bits(11, 11) << 1 | bits(13, 13);
      return jump(relative(sign_extended(high << 18 | bits(21, 16) << 12 | bits(10, 0) << 1, 21)));
    }
    if (matches(0xfff0f000, 0xf7f0a000)) return perform(Op::trap);
    if (matches(0xffffffc0, 0xf3bf8f40)) return bits(5, 4) != 0b11 && perform(Op::fence);
    return matches(0xfffffffe, 0xf3af8000) || word() == 0xf3af8014 || word() == 0xf3bf8f2f;  // nop, yield, csdb, clrex
  }

  bool block() const {
    return bit(24) != bit(23) && move_block({rn(), bits(15, 0), bit(20), bit(23), bit(24), bit(21)});
  }

  bool dual_or_exclusive() const {
    const bool loads = bit(20);
    if (bit(24) || bit(21))
      return move_two(loads, rt(), rd(), {rn(), constant(4 * bits(7, 0)), bit(23), bit(24), bit(21)});
    if (!bit(23)) {
      const Term address = displaced(r(rn()), 4 * bits(7, 0));
      if (loads) return rd() == 0b1111 && load_exclusive(rt(), 0, 32, address);
      return rt() != program_counter && store_exclusive(rd(), rt(), 0, 32, address);
    }
    if (matches(0x0010ffe0, 0x0010f000)) {
      const Term entry = load(r(rn()) + shifted(Op::shl, r(rm()), bits(4, 4)), bit(4) ? 16 : 8);
      return jump(relative(0) + shl(zext(entry, 32), 1));
    }
    // Those with bit 7 are ARMv8's, which acquire or release.
    const Width width = 8U << bits(5, 4);
    if (bit(6) ? !bit(7) && width == 32 : !bit(7) || width == 64) return false;
    if (bit(7) && !loads) perform(Op::fence);
    const bool is_valid = !bit(6) ? move_one(loads, rt(), width, false, {rn(), constant(0)})
                          : loads ? load_exclusive(rt(), rd(), width, r(rn()))
                                  : store_exclusive(rm(), rt(), rd(), width, r(rn()));
    return is_valid && rt() != program_counter && (!bit(7) || !loads || perform(Op::fence));
  }

  std::optional<Addressing> single_addressing() const {
    if (rn() == program_counter || bit(23)) return Addressing{rn(), constant(bits(11, 0)), bit(23)};
    if (bits(11, 6) == 0) return Addressing{rn(), shifted(Op::shl, r(rm()), bits(5, 4))};
    if (!bit(11) || (!bit(10) && !bit(8))) return std::nullopt;
    return Addressing{rn(), constant(bits(7, 0)), bit(9), bit(10), bit(8)};
  }

  bool single_transfer() const {
    const bool loads = bit(20);
    const Width width = 8U << bits(22, 21);
    if (width == 64 || (bit(24) && (!loads || width == 32)) || (!loads && rn() == program_counter)) return false;
    const std::optional<Addressing> at = single_addressing();
    if (!at) return false;
    const bool is_preload = loads && rt() == program_counter && width != 32 && !at->writes_back;
    return is_preload || move_one(loads, rt(), width, bit(24), *at);
  }

  bool with_registers() const {
    if (!bit(23) && bits(7, 4) == 0)
      return rd() != program_counter &&
             process(Data::mov, bit(20), rd(), 0, shifted_by_register(rn(), bits(22, 21), rm()));
    if (!bit(23)) {
      const unsigned kind = 4 * bits(20, 20) + std::array{3U, 0U, 2U, 1U}[bits(22, 21)];
      return bits(7, 6) == 0b10 && extend_and_add(kind, rd(), rn(), rm(), bits(5, 4));
    }
    if (!bit(7)) {
      using enum Parallel;
      const auto kind =
          bit(22) ? std::array{subtract8, subtract16, subtract_add} : std::array{add8, add16, add_subtract};
      return bits(21, 20) != 0b11 && bits(5, 4) != 0b11 &&
             parallel(kind[bits(21, 20)], static_cast<Overflowing>(bits(5, 4)), !bit(6), rd(), rn(), rm());
    }
    if (bit(22) || bit(6)) return false;
    if (bits(21, 20) == 0) return add_saturating(rd(), rm(), rn(), bit(5), bit(4));
    if (bits(21, 20) == 1) return rn() == rm() && reverse(static_cast<Reversal>(bits(5, 4)), rd(), rm());
    if (bits(5, 4) != 0) return false;
    return bit(20) ? rn() == rm() && set_r(rd(), apply(Op::leading_zeros, r(rm()))) : select_bytes(rd(), rn(), rm());
  }

  bool products() const {
    if (bits(22, 20) == 0b001) return multiply_halves(product(), bit(5), bit(4));
    if (bit(5)) return false;
    switch (bits(22, 20)) {
      case 0b000:
        return multiply(product(), bit(4), false);
      case 0b010:
      case 0b100:
        return multiply_dual(product(), bit(22), bit(4));
      case 0b011:
        return multiply_by_half(product(), bit(4));
      default:
        return bits(22, 20) != 0b111 && multiply_high(product(), bit(21), bit(4));
    }
  }

  bool long_products() const {
    if (bit(20)) return !bit(22) && bits(7, 4) == 0b1111 && divide(product(), !bit(21));
    if (bits(7, 4) == 0) return multiply_long(product(), !bit(21), bit(22), false);
    if (bits(22, 21) == 0b10) return bits(7, 6) == 0b10 && multiply_halves_long(product(), bit(5), bit(4));
    return bits(22, 21) == 0b11 && bits(7, 4) == 0b0110 && multiply_and_add_both(product());
  }
};

}  // namespace

bool lift_wide_thumb(const Context& context) { return WideThumb(context).lift(); }

}  // namespace rea::native::arm_lifting
