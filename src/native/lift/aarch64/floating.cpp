// Scalar floating point, of single and double precision. FPCR is taken to be as a process finds it: rounding to
// nearest, and no flushing to zero. The exception flags of FPSR are not kept.

#include "native/lift/aarch64/groups.h"
#include "native/lift/aarch64/lane.h"

namespace rea::native::aarch64 {
namespace {

class Floating : Context {
 public:
  explicit Floating(const Context& context) : Context(context) {}

  bool lift() const {
    if (matches(0xfffefc00, 0x9eae0000)) return move_general(64, 1);
    if (bit(29) || bit(23)) return false;
    if (!bit(24) && !bit(21)) return convert_fixed_point();
    if (!bit(24) && bits(15, 10) == 0) return convert_integer();
    if (bit(31)) return false;
    if (bit(24)) return multiply_add();
    if (bits(11, 10) == 0b01) return set_flags_conditionally(comparison(second()));
    if (bits(11, 10) == 0b10) return two_sources();
    if (bits(11, 10) == 0b11) return set(select(holds(bits(15, 12)), first(), second()));
    if (bit(12)) return rn() == 0 && set(constant(expanded_float(bits(20, 13), width_), width_));
    if (!bit(13)) return bit(14) && one_source();
    return bits(15, 14) == 0 && bits(2, 0) == 0 && set_flags(comparison(bit(3) ? constant(0, width_) : second()));
  }

 private:
  Term first() const { return element(rn(), width_); }
  Term second() const { return element(rm(), width_); }
  bool set(Term value) const { return set_vector(rd(), {value}); }
  bool is_signed() const { return !bit(16); }

  Flags comparison(Term right) const { return Flags::of_floats(first(), right); }

  bool move_general(Width width, unsigned index) const {
    if (!bit(16)) return set_x(rd(), element(rn(), width, index));
    return index == 0 ? set(x(rn(), width)) : set_element(rd(), index, x(rn(), width));
  }

  bool to_general(Rounding rounding, unsigned fraction_bits = 0) const {
    return set_x(rd(), to_integer(first(), general_width(), is_signed(), rounding, fraction_bits));
  }
  bool from_general(unsigned fraction_bits = 0) const {
    return set(to_float(x(rn(), general_width()), width_, is_signed(), fraction_bits));
  }

  bool convert_fixed_point() const {
    const unsigned fraction_bits = 64 - bits(15, 10);
    if (fraction_bits > general_width()) return false;
    if (bits(20, 17) == 0b0001) return from_general(fraction_bits);
    return bits(20, 17) == 0b1100 && to_general(Rounding::towards_zero, fraction_bits);
  }

  bool convert_integer() const {
    if (bits(18, 17) == 0) return to_general(rounding_mode(bits(20, 19)));
    if (bits(20, 19) != 0) return false;
    if (bits(18, 17) == 0b01) return from_general();
    if (bits(18, 17) == 0b10) return to_general(Rounding::nearest_away);
    return width_ == general_width() && move_general(width_, 0);
  }

  bool one_source() const {
    const unsigned opcode = bits(20, 15);
    switch (opcode) {
      case 0b0000:
        return set(first());
      case 0b0001:
        return set(apply(Op::fabs, first()));
      case 0b0010:
        return set(apply(Op::fneg, first()));
      case 0b0011:
        return set(apply(Op::fsqrt, first()));
      case 0b0100:
      case 0b0101:
        return bit(15) != bit(22) && set(convert(Op::fconvert, first(), bit(15) ? 64 : 32));
      case 0b1100:
        return set(fround(first(), Rounding::nearest_away));
      case 0b1110:
      case 0b1111:
        return set(fround(first(), Rounding::nearest_even));
      default:
        return opcode >> 2 == 0b10 && set(fround(first(), rounding_mode(opcode & 3)));
    }
  }

  bool two_sources() const {
    if (bit(15)) return bits(14, 12) == 0 && set(apply(Op::fneg, apply(Op::fmul, first(), second())));
    if (bit(14)) return set(float_extreme(first(), second(), bit(12), bit(13)));
    return set(apply(std::array{Op::fmul, Op::fdiv, Op::fadd, Op::fsub}[bits(13, 12)], first(), second()));
  }

  bool multiply_add() const {
    return set(apply(Op::fma, fneg_if(bit(21) != bit(15), first()), second(), fneg_if(bit(21), element(ra(), width_))));
  }

  Width width_ = bit(22) ? 64 : 32;
};

}  // namespace

bool lift_floating(const Context& context) { return Floating(context).lift(); }

}  // namespace rea::native::aarch64
