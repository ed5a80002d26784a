// The FPU with paired registers, as the o32 convention has it. Arithmetic rounds to nearest and raises nothing.

#include "native/lift/mips/context.h"

namespace rea::native::mips_lifting {
namespace {

class Floating : Context {
 public:
  explicit Floating(const Context& context) : Context(context) {}

  bool lift() {
    const bool is_transfer = matches(0xcc000000, 0xc4000000);
    const bool is_lifted = is_transfer        ? transfer(ft(), bit(28) ? 64 : 32, bit(29), effective_address())
                           : opcode() == 0x11 ? coprocessor()
                                              : opcode() == 0x13 && indexed_or_fused();
    return is_lifted && !has_odd_double_;
  }

 private:
  unsigned fr() const { return rs(); }
  unsigned ft() const { return rt(); }
  unsigned fs() const { return rd(); }
  unsigned fd() const { return sa(); }

  Term read(unsigned number, Width width) {
    has_odd_double_ |= width == 64 && number % 2 != 0;
    return extract(get(float_pair(number)), width, 32 * (number % 2));
  }

  bool write(unsigned number, Term value) {
    has_odd_double_ |= value.width == 64 && number % 2 != 0;
    const size_t pair = float_pair(number);
    return set(pair, value.width == 64 ? value : insert(get(pair), value, 32 * (number % 2)));
  }

  bool transfer(unsigned number, Width width, bool stores, Term address) {
    if (!stores) return write(number, load(address, width));
    store(address, read(number, width));
    return true;
  }

  bool coprocessor() {
    switch (rs()) {
      case 0x00:
      case 0x03:
      case 0x04:
      case 0x07: {
        const bool is_high = bit(21);
        if (bits(10, 0) != 0 || (is_high && fs() % 2 != 0)) return false;
        const unsigned number = fs() + (is_high ? 1 : 0);
        return bit(23) ? write(number, get(rt())) : set(rt(), read(number, 32));
      }
      case 0x10:
      case 0x11:
        return arithmetic(bit(21) ? 64 : 32);
      case 0x14:
        return ft() == 0 && function() >> 1 == 0x10 && write(fd(), to_float(read(fs(), 32), bit(0) ? 64 : 32, true));
      default:
        return false;
    }
  }

  bool arithmetic(Width width) {
    const Term value = read(fs(), width);
    if (function() < 4) {
      const Op op = std::array{Op::fadd, Op::fsub, Op::fmul, Op::fdiv}[function()];
      return write(fd(), apply(op, value, read(ft(), width)));
    }
    if (function() >= 0x30) return bits(7, 6) == 0 && compare(value, read(ft(), width));
    const auto move_if = [&](Term condition) { return write(fd(), select(condition, value, read(fd(), width))); };
    if (function() == 0x11) return !bit(17) && move_if(float_condition());
    if (function() >> 1 == 0x09) return move_if(apply(bit(0) ? Op::ne : Op::eq, get(rt()), 0));
    return ft() == 0 && one_source(value);
  }

  bool one_source(Term value) {
    const auto reciprocal = [](Term divisor) {
      return apply(Op::fdiv, to_float(divisor.like(1), divisor.width, true), divisor);
    };
    switch (function()) {
      case 0x04:
        return write(fd(), apply(Op::fsqrt, value));
      case 0x05:
        return write(fd(), apply(Op::fabs, value));
      case 0x06:
        return write(fd(), value);
      case 0x07:
        return write(fd(), apply(Op::fneg, value));
      case 0x15:
        return write(fd(), reciprocal(value));
      case 0x16:
        return write(fd(), reciprocal(apply(Op::fsqrt, value)));
      case 0x20:
      case 0x21:
        return bit(0) != bit(21) && write(fd(), convert(Op::fconvert, value, bit(0) ? 64 : 32));
      case 0x24:
        return write(fd(), convert(Op::to_signed, apply(Op::fround, value, get(rounding)), 32));
      default:
        constexpr std::array modes{Rounding::nearest_even, Rounding::towards_zero, Rounding::up, Rounding::down};
        return function() >> 2 == 3 && write(fd(), to_integer(value, 32, true, modes[bits(1, 0)]));
    }
  }

  // The three low bits admit less, equal and unordered.
  bool compare(Term left, Term right) const {
    const size_t flag = first_condition + bits(10, 8);
    const Op ordered = !bit(2) ? Op::feq : bit(1) ? Op::fle : Op::flt;
    if (bits(2, 1) == 0) return set(flag, bit(0) ? apply(Op::funordered, left, right) : builder().constant(0, 1));
    if (!bit(0)) return set(flag, apply(ordered, left, right));
    if (!bit(2)) return set(flag, apply(Op::feq, left, right) | apply(Op::funordered, left, right));
    return set(flag, ~apply(bit(1) ? Op::flt : Op::fle, right, left));
  }

  // In release 2 the product is rounded before it is added.
  bool indexed_or_fused() {
    if (function() == 0x0f) return true;  // a prefetch
    if (bits(2, 1) != 0) return false;
    const Width width = bit(0) ? 64 : 32;
    if (bits(5, 4) == 0)
      return (bit(3) ? fd() : fs()) == 0 && transfer(bit(3) ? fs() : fd(), width, bit(3), get(rs()) + get(rt()));
    if (!bit(5)) return false;
    const Term product = apply(Op::fmul, read(fs(), width), read(ft(), width));
    return write(fd(), fneg_if(bit(4), apply(bit(3) ? Op::fsub : Op::fadd, product, read(fr(), width))));
  }

  bool has_odd_double_ = false;
};

}  // namespace

bool lift_floating(const Context& context) { return Floating(context).lift(); }

}  // namespace rea::native::mips_lifting
