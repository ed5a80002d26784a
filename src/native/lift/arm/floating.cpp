// VFP, of single and double precision. FPSCR is taken to be as a process finds it: rounding to nearest, no flushing
// to zero and no short vectors. Only its flags of comparison are kept.

#include "native/lift/arm/context.h"

namespace rea::native::arm_lifting {
namespace {

class Floating : Context {
 public:
  explicit Floating(const Context& context) : Context(context) {}

  bool lift() const {
    if (bits(31, 28) == 0b1111) return bits(27, 24) == 0b1110 && !bit(4) && version_8();
    if (!bit(25)) return bits(24, 21) == 0b0010 ? move_two() : transfer();
    return bit(4) ? move_one() : arithmetic();
  }

 private:
  unsigned rt() const { return number_at(12); }
  // A register's number is four bits and one more, which is the highest of a double's and the lowest of a single's.
  unsigned number(unsigned low, unsigned extra, Width width) const {
    return width == 64 ? bits(extra, extra) << 4 | number_at(low) : number_at(low) << 1 | bits(extra, extra);
  }

  Term read(unsigned number, Width width) const {
    if (width == 32) return get(first_single + number);
    if (number >= 16) return get(first_upper_double + number - 16);
    return joined(read(2 * number, 32), read(2 * number + 1, 32));
  }

  bool write(unsigned number, Term value) const {
    if (value.width == 32) return set(first_single + number, value);
    if (number >= 16) return set(first_upper_double + number - 16, value);
    return write(2 * number, extract(value, 32)) && write(2 * number + 1, extract(value, 32, 32));
  }

  Term half(unsigned number, unsigned index) const {
    return number < 16 ? read(2 * number + index, 32) : extract(read(number, 64), 32, 32 * index);
  }
  bool set_half(unsigned number, unsigned index, Term value) const {
    return number < 16 ? write(2 * number + index, value) : write(number, insert(read(number, 64), value, 32 * index));
  }

  Term vd() const { return read(number(12, 22, width_), width_); }
  Term vn() const { return read(number(16, 7, width_), width_); }
  Term vm(Width width) const { return read(number(0, 5, width), width); }
  Term vm() const { return vm(width_); }
  bool set_vd(Term value) const { return write(number(12, 22, value.width), value); }

  bool move(unsigned number, Term address) const {
    if (bit(20)) return write(number, load(address, width_));
    store(address, read(number, width_));
    return true;
  }

  bool transfer() const {
    const unsigned first = number(12, 22, width_);
    const int64_t span = 4 * int64_t{bits(7, 0)};
    const Term start = base(number_at(16));
    if (bit(24) && !bit(21)) return move(first, displaced(start, bit(23) ? span : -span));
    const unsigned size = width_ / 8;
    const unsigned count = span / size;
    if (bit(24) == bit(23) || count == 0 || first + count > 32 || number_at(16) == program_counter) return false;
    for (unsigned at = 0; at < count; ++at) move(first + at, displaced(start, (bit(23) ? 0 : -span) + at * size));
    return !bit(21) || set_r(number_at(16), start + (bit(23) ? span : -span));
  }

  bool move_two() const {
    const unsigned first = number(0, 5, width_);
    const unsigned rt2 = number_at(16);
    if (bits(7, 6) != 0 || !bit(4) || (width_ == 32 && first == 31)) return false;
    if (rt() == program_counter || rt2 == program_counter || (bit(20) && rt() == rt2)) return false;
    if (width_ == 32 && bit(20)) return set_r(rt(), read(first, 32)) && set_r(rt2, read(first + 1, 32));
    if (width_ == 32) return write(first, r(rt())) && write(first + 1, r(rt2));
    if (bit(20)) return set_r(rt(), half(first, 0)) && set_r(rt2, half(first, 1));
    if (first >= 16) return write(first, joined(r(rt()), r(rt2)));
    return set_half(first, 0, r(rt())) && set_half(first, 1, r(rt2));
  }

  bool move_one() const {
    if (matches(0x0fffffff, 0x0ef1fa10)) {
      for (size_t flag = 0; flag < 4; ++flag) set(flag_n + flag, get(first_float_flag + flag));
      return true;
    }
    if (bits(23, 22) != 0 || bits(6, 5) != 0 || rt() == program_counter) return false;
    const unsigned which = number(16, 7, width_);
    if (width_ == 64) return bit(20) ? set_r(rt(), half(which, bits(21, 21))) : set_half(which, bits(21, 21), r(rt()));
    return !bit(21) && (bit(20) ? set_r(rt(), read(which, 32)) : write(which, r(rt())));
  }

  bool arithmetic() const {
    const bool negates = bit(6);
    const auto product = [&] { return apply(Op::fmul, vn(), vm()); };
    switch (bits(23, 23) << 2 | bits(21, 20)) {
      case 0b000:
        return set_vd(apply(negates ? Op::fsub : Op::fadd, vd(), product()));
      case 0b001:
        return set_vd(negates ? apply(Op::fsub, apply(Op::fneg, vd()), product()) : apply(Op::fsub, product(), vd()));
      case 0b010:
        return set_vd(fneg_if(negates, product()));
      case 0b011:
        return set_vd(apply(negates ? Op::fsub : Op::fadd, vn(), vm()));
      case 0b100:
        return !negates && set_vd(apply(Op::fdiv, vn(), vm()));
      case 0b101:
      case 0b110:
        return set_vd(apply(Op::fma, fneg_if(negates, vn()), vm(), fneg_if(bit(20), vd())));
      default:
        if (bit(6)) return one_source();
        const uint64_t value = arm_family::expanded_float(number_at(16) << 4 | number_at(0), width_);
        return bits(7, 4) == 0 && set_vd(builder().constant(value, width_));
    }
  }

  bool one_source() const {
    switch (number_at(16)) {
      case 0b0000:
        return set_vd(bit(7) ? apply(Op::fabs, vm()) : vm());
      case 0b0001:
        return set_vd(apply(bit(7) ? Op::fsqrt : Op::fneg, vm()));
      case 0b0100:
      case 0b0101:
        Flags::of_floats(vd(), bit(16) ? builder().constant(0, width_) : vm()).write(builder(), first_float_flag);
        return true;
      case 0b0110:
        return set_vd(fround(vm(), bit(7) ? Rounding::towards_zero : Rounding::nearest_even));
      case 0b0111:
        return set_vd(bit(7) ? convert(Op::fconvert, vm(), 96 - width_) : fround(vm(), Rounding::nearest_even));
      case 0b1000:
        return set_vd(to_float(vm(32), width_, bit(7)));
      case 0b1100:
      case 0b1101:
        return set_vd(to_integer(vm(), 32, bit(16), bit(7) ? Rounding::towards_zero : Rounding::nearest_even));
      default:
        return bit(19) && bit(17) && convert_fixed_point();
    }
  }

  bool convert_fixed_point() const {
    const Width size = bit(7) ? 32 : 16;
    const unsigned whole_bits = number(0, 5, 32);
    const bool is_signed = !bit(16);
    if (whole_bits > size) return false;
    if (!bit(18)) return set_vd(to_float(extract(vd(), size), width_, is_signed, size - whole_bits));
    return set_vd(
        extend(to_integer(vd(), size, is_signed, Rounding::towards_zero, size - whole_bits), width_, is_signed));
  }

  bool version_8() const {
    constexpr std::array conditions{0b0000U, 0b0110U, 0b1010U, 0b1100U};
    constexpr std::array modes{Rounding::nearest_away, Rounding::nearest_even, Rounding::up, Rounding::down};
    if (!bit(23)) return !bit(6) && set_vd(select(holds(conditions[bits(21, 20)]), vn(), vm()));
    if (bits(21, 20) == 0) return set_vd(apply(bit(6) ? Op::fmin : Op::fmax, vn(), vm()));
    if (bits(21, 19) != 0b111 || !bit(6)) return false;
    if (bit(18)) return set_vd(to_integer(vm(), 32, bit(7), modes[bits(17, 16)]));
    return !bit(7) && set_vd(fround(vm(), modes[bits(17, 16)]));
  }

  Width width_ = bit(8) ? 64 : 32;
};

}  // namespace

bool lift_coprocessor(const Context& in) {
  if (in.bits(11, 9) == 0b101) return Floating(in).lift();
  const bool reads_thread_pointer = in.matches(0x0fff0fff, 0x0e1d0f70) && in.bits(31, 28) != 0b1111;
  return reads_thread_pointer && in.set_r(in.number_at(12), in.get(thread_pointer));
}

}  // namespace rea::native::arm_lifting
