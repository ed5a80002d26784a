#pragma once

// What ARM and Thumb instructions do, once their fields are decoded. Registers are given by number. The sticky flag
// of saturation, Q, is not kept.

#include "native/lift/arm/context.h"

namespace rea::native::arm_lifting {

// Numbered as ARM encodes them. Only Thumb has the last.
enum class Data : uint8_t { and_, eor, sub, rsb, add, adc, sbc, rsc, tst, teq, cmp, cmn, orr, mov, bic, mvn, orn };

// The second operand of such an operation.
struct Shifted {
  Term value;
  std::function<Term()> carry;  // empty if a logical operation leaves C as it is
};

enum class Reversal : uint8_t { bytes, bytes_of_halves, bits, signed_half };
enum class Parallel : uint8_t { add16, add_subtract, subtract_add, subtract16, add8, subtract8 };
enum class Overflowing : uint8_t { wraps, saturates, halves };

struct Addressing {
  unsigned base;
  Term offset;
  bool adds = true;
  bool is_pre_indexed = true;
  bool writes_back = false;
};

struct Block {
  unsigned base;
  unsigned list;  // a bit for each register
  bool loads;
  bool increments;
  bool moves_first;  // the address, before the first access
  bool writes_back;
};

// `ra` is 15 where nothing is added.
struct Product {
  unsigned rd, rn, rm, ra;
};

class Operations : public Context {
 public:
  explicit Operations(const Context& context) : Context(context) {}

 protected:
  // data.cpp. `type` is LSL, LSR, ASR or ROR, and an immediate count is as it is encoded.
  Shifted shifted_by_immediate(unsigned rm, unsigned type, unsigned count) const;
  Shifted shifted_by_register(unsigned rm, unsigned type, unsigned rs) const;
  Shifted immediate(uint32_t number, bool is_rotated) const;
  bool process(Data kind, bool sets_flags, unsigned rd, unsigned rn, const Shifted& operand) const;
  bool set_with_sign_and_zero(unsigned rd, Term result, bool sets_flags) const;
  bool move_half(unsigned rd, uint32_t half, bool is_top) const;
  // `kind` is as ARM encodes it: bit 2 for unsigned, then 0 for two bytes, 2 for one and 3 for a half.
  bool extend_and_add(unsigned kind, unsigned rd, unsigned rn, unsigned rm, unsigned rotation) const;
  bool reverse(Reversal kind, unsigned rd, unsigned rm) const;
  bool extract_field(unsigned rd, unsigned rn, unsigned low, unsigned size, bool is_signed) const;
  bool insert_field(unsigned rd, unsigned rn, unsigned low, unsigned high) const;
  bool pack_halves(unsigned rd, unsigned rn, Term other, bool keeps_top) const;
  bool saturate_to(unsigned rd, Term value, unsigned size, bool is_signed) const;
  bool add_saturating(unsigned rd, unsigned rm, unsigned rn, bool subtracts, bool doubles) const;
  bool parallel(Parallel kind, Overflowing overflowing, bool is_signed, unsigned rd, unsigned rn, unsigned rm) const;
  bool select_bytes(unsigned rd, unsigned rn, unsigned rm) const;

  // multiply.cpp
  bool multiply(const Product& of, bool subtracts, bool sets_flags) const;
  bool multiply_halves(const Product& of, bool n_is_top, bool m_is_top) const;
  bool multiply_by_half(const Product& of, bool m_is_top) const;
  bool multiply_dual(const Product& of, bool subtracts, bool swaps) const;
  bool multiply_high(const Product& of, bool subtracts, bool rounds) const;
  // For these three, `ra` is the lower half of the result and `rd` the upper.
  bool multiply_long(const Product& of, bool is_signed, bool accumulates, bool sets_flags) const;
  bool multiply_halves_long(const Product& of, bool n_is_top, bool m_is_top) const;
  bool multiply_and_add_both(const Product& of) const;
  bool divide(const Product& of, bool is_signed) const;

  // memory.cpp
  bool move_one(bool loads, unsigned rt, Width width, bool is_signed, const Addressing& at) const;
  bool move_two(bool loads, unsigned rt, unsigned rt2, const Addressing& at) const;
  bool move_block(const Block& block) const;
  // `rt2` matters only for 64 bits.
  bool load_exclusive(unsigned rt, unsigned rt2, Width width, Term address) const;
  bool store_exclusive(unsigned rd, unsigned rt, unsigned rt2, Width width, Term address) const;
};

}  // namespace rea::native::arm_lifting
