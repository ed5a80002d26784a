// The F and D extensions. The dynamic rounding mode is taken to be to nearest, and the exception flags are not kept. A
// single is written with ones above it, and read without a test for them.

#include "native/lift/riscv/context.h"

namespace rea::native::riscv_lifting {
namespace {

class Floating : Context {
 public:
  explicit Floating(const Context& context) : Context(context) {}

  bool lift() const {
    if (opcode() == 0x07 || opcode() == 0x27) return bits(14, 13) == 1 && transfer(bit(12) ? 64 : 32);
    if (opcode() == 0x73) return bits(13, 12) != 0 && access_status();
    if (bit(26)) return false;
    if (opcode() == 0x53) return operate();
    if (!matches(0x73, 0x43) || rounding() != Rounding::nearest_even) return false;
    return set(apply(Op::fma, fneg_if(bit(3), first()), second(), fneg_if(bit(2), f(bits(31, 27), size_))));
  }

 private:
  Term f(unsigned number, Width size) const { return extract(builder().get(first_float + number), size); }
  Term first() const { return f(rs1(), size_); }
  Term second() const { return f(rs2(), size_); }
  bool set(Term value) const {
    builder().set(first_float + rd(), value.width == 64 ? value : insert(builder().constant(UINT64_MAX, 64), value));
    return true;
  }

  std::optional<Rounding> rounding() const {
    using enum Rounding;
    if (funct3() == 5 || funct3() == 6) return std::nullopt;
    return std::array{nearest_even, towards_zero, down, up, nearest_away}[funct3() % 7];
  }

  bool transfer(Width size) const {
    if (!bit(5)) return set(load(load_address(), size));
    store(store_address(), f(rs2(), size));
    return true;
  }

  // GCC saves and restores the exception flags around every quiet comparison.
  bool access_status() const {
    enum : unsigned { exception_flags = 1, rounding_mode };
    if (bits(31, 20) == exception_flags) return rd() == 0 || set_rd(builder().unspecified(width()));
    return bits(31, 20) == rounding_mode && bit(13) && rs1() == 0 && set_rd(constant(0));
  }

  // With any rounding but to nearest, only an integer that needs none is given a meaning.
  Term from_integer(Term number, bool is_to_nearest) const {
    const Term nearest = to_float(number, size_, !bit(20));
    if (is_to_nearest || number.width < size_) return nearest;
    const uint64_t exact = uint64_t{1} << (size_ == 64 ? 53 : 24);
    return select(bit(20) ? ule(number, exact) : ule(number + exact, 2 * exact), nearest, builder().unspecified(size_));
  }

  bool operate() const {
    const bool is_to_nearest = rounding() == Rounding::nearest_even;
    const unsigned kind = bits(31, 27);
    const Width whole = bit(21) ? 64 : 32;
    switch (kind) {
      case 0x04:
        return funct3() < 3 && set(with_sign());
      case 0x05:
        return funct3() < 2 && set(apply(bit(12) ? Op::fmax : Op::fmin, first(), second()));
      case 0x08:
        return rs2() == (bit(25) ? 0 : 1) && (is_to_nearest || bit(25)) &&
               set(convert(Op::fconvert, f(rs1(), 96 - size_), size_));
      case 0x0b:
        return rs2() == 0 && is_to_nearest && set(apply(Op::fsqrt, first()));
      case 0x14:
        return funct3() < 3 && set_rd_to_bit(apply(std::array{Op::fle, Op::flt, Op::feq}[funct3()], first(), second()));
      case 0x18:
        return rs2() < 4 && whole <= width() && rounding() && set_rd(to_integer(first(), whole, !bit(20), *rounding()));
      case 0x1a:
        return rs2() < 4 && whole <= width() && rounding() &&
               set(from_integer(extract(x(rs1()), whole), is_to_nearest));
      case 0x1c:
        if (rs2() == 0 && funct3() == 1) return set_rd(classified());
        return rs2() == 0 && funct3() == 0 && size_ <= width() && set_rd(first());
      case 0x1e:
        return rs2() == 0 && funct3() == 0 && size_ <= width() && set(extract(x(rs1()), size_));
      default:
        return kind < 4 && is_to_nearest &&
               set(apply(std::array{Op::fadd, Op::fsub, Op::fmul, Op::fdiv}[kind], first(), second()));
    }
  }

  // With one register twice these are a move, a negation and an absolute value.
  Term with_sign() const {
    const Term value = first();
    if (rs1() == rs2()) return bit(13) ? apply(Op::fabs, value) : fneg_if(bit(12), value);
    const uint64_t sign = uint64_t{1} << (size_ - 1);
    if (bit(13)) return value ^ (second() & sign);
    return (value & (sign - 1)) | ((bit(12) ? ~second() : second()) & sign);
  }

  // One bit of ten, from negative infinity up to positive infinity, and then the signalling and the quiet NaNs.
  Term classified() const {
    const Term value = first();
    const Term magnitude = value & ir::ones(size_ - 1);
    const uint64_t least_normal = uint64_t{1} << (size_ == 64 ? 52 : 23);
    const uint64_t infinity = ir::ones(size_ - 1) & ~(least_normal - 1);
    const auto signed_class = [&](unsigned step) {
      return select(is_negative(value), constant(8 >> step), 16U << step);
    };
    Term result = select(ult(magnitude, infinity + least_normal / 2), constant(256), 512);
    result = select(eq(magnitude, infinity), signed_class(3), result);
    result = select(ult(magnitude, infinity), signed_class(2), result);
    result = select(ult(magnitude, least_normal), signed_class(1), result);
    return select(eq(magnitude, 0), signed_class(0), result);
  }

  Width size_ = bit(25) ? 64 : 32;
};

}  // namespace

bool lift_floating(const Context& context) { return Floating(context).lift(); }

}  // namespace rea::native::riscv_lifting
