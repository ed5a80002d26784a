// The base instructions, and those of the M and A extensions.

#include "native/lift/riscv/context.h"

namespace rea::native::riscv_lifting {
namespace {

class Integer : Context {
 public:
  explicit Integer(const Context& context) : Context(context) {}

  bool lift() const {
    switch (opcode()) {
      case 0x03:
        return (bit(14) ? size() < width() : size() <= width()) &&
               set_rd(extend(load(load_address(), size()), width(), !bit(14)));
      case 0x23:
        if (bit(14) || size() > width()) return false;
        store(store_address(), extract(x(rs2()), size()));
        return true;
      case 0x0f:
        return funct3() <= 1 && perform(Op::fence);
      case 0x13:
      case 0x33:
        return compute(width());
      case 0x1b:
      case 0x3b:
        return width() == 64 && compute(32);
      case 0x17:
        return set_rd(relative(4096 * signed_bits(31, 12)));
      case 0x37:
        return set_rd(constant(4096 * signed_bits(31, 12)));
      case 0x2f:
        return !bit(14) && bit(13) && size() <= width() && atomic();
      case 0x63:
        return conditional_branch();
      case 0x67:
        return funct3() == 0 && jump_and_link(load_address());
      case 0x6f:
        return jump_and_link(relative(
            sign_extended(bits(31, 31) << 20 | bits(19, 12) << 12 | bits(20, 20) << 11 | bits(30, 21) << 1, 21)));
      default:
        const bool is_ebreak_or_unimp = word() == 0x00100073 || word() == 0xc0001073;
        return is_ebreak_or_unimp ? perform(Op::trap) : word() == 0x73 && perform(Op::system_call);
    }
  }

 private:
  Width size() const { return 8U << bits(13, 12); }
  bool perform(Op op) const {
    builder().emit(op, 0);
    return true;
  }

  bool compute(Width part) const {
    const bool has_register = bit(5);
    const Term left = extract(x(rs1()), part);
    const Term right = has_register ? extract(x(rs2()), part) : left.like(signed_bits(31, 20));
    if (has_register && funct7() == 1) return multiply_or_divide(left, right);
    if (bits(13, 12) == 1) return shift(left, right);
    const bool subtracts = has_register && funct7() == 0x20 && funct3() == 0;
    if ((has_register && funct7() != 0 && !subtracts) || (part != width() && funct3() != 0)) return false;
    if (funct3() == 2) return set_rd_to_bit(slt(left, right));
    if (funct3() == 3)
      return set_rd_to_bit(rs1() == 0 ? ne(right, 0) : right.constant() == 1 ? eq(left, 0) : ult(left, right));
    if (funct3() == 7) return set_rd(left & right);
    if (right.constant() == 0) return set_rd(left);
    if (rs1() == 0) return set_rd(subtracts ? -right : right);
    if (funct3() == 4) return set_rd(right.constant() == ir::ones(part) ? ~left : left ^ right);
    return set_rd(funct3() == 6 ? left | right : subtracts ? left - right : left + right);
  }

  bool shift(Term value, Term count) const {
    const unsigned kind = bit(5) || value.width == 32 ? funct7() : funct7() & ~1U;
    if (kind != 0 && !(kind == 0x20 && bit(14))) return false;
    return set_rd(apply(!bit(14) ? Op::shl : bit(30) ? Op::ashr : Op::lshr, value, count & (value.width - 1)));
  }

  bool multiply_or_divide(Term left, Term right) const {
    if (bit(14)) {
      const Term result = apply(std::array{Op::sdiv, Op::udiv, Op::srem, Op::urem}[bits(13, 12)], left, right);
      return set_rd(select(eq(right, 0), bit(13) ? left : left.like(UINT64_MAX), result));
    }
    if (funct3() == 0) return set_rd(left * right);
    if (left.width != width()) return false;
    const Term high = apply(funct3() == 1 ? Op::smul_high : Op::umul_high, left, right);
    return set_rd(funct3() == 2 ? high - (ashr(left, width() - 1) & right) : high);
  }

  bool conditional_branch() const {
    if (bits(14, 13) == 1) return false;
    const Term left = x(rs1());
    const Term right = x(rs2());
    const Term condition = !bit(14)  ? apply(bit(12) ? Op::ne : Op::eq, left, right)
                           : bit(12) ? apply(bit(13) ? Op::ule : Op::sle, right, left)
                                     : apply(bit(13) ? Op::ult : Op::slt, left, right);
    branch(condition,
           relative(sign_extended(bits(31, 31) << 12 | bits(7, 7) << 11 | bits(30, 25) << 5 | bits(11, 8) << 1, 13)));
    return true;
  }

  bool jump_and_link(Term destination) const {
    if (rd() != 0) set_rd(next_address());
    leave(rd() != 0 ? Op::call : word() == 0x00008067 ? Op::ret : Op::jump, destination);
    return true;
  }

  bool atomic() const {
    const Term address = x(rs1());
    const Term value = extract(x(rs2()), size());
    const auto atomically = [&](Op op) { return set_rd(builder().emit(op, size(), {address, value})); };
    switch (bits(31, 27)) {
      case 0b00000:
        return atomically(Op::fetch_add);
      case 0b00001:
        return atomically(Op::exchange);
      case 0b00010:
        if (bit(25)) perform(Op::fence);
        return rs2() == 0 && set_rd(load(address, size())) && (!bit(26) || perform(Op::fence));
      case 0b00011:
        if (bit(25)) perform(Op::fence);
        return set_rd_to_bit(~builder().emit(Op::store_exclusive, 1, {address, value})) &&
               (!bit(26) || perform(Op::fence));
      case 0b00100:
        return atomically(Op::fetch_xor);
      case 0b01000:
        return atomically(Op::fetch_or);
      case 0b01100:
        return atomically(Op::fetch_and);
      default:
        return bit(31) && bits(28, 27) == 0 && atomic_extreme(address, value);
    }
  }

  // The instruction starts again if memory changed between its load and its swap.
  bool atomic_extreme(Term address, Term value) const {
    const Term old = load(address, value.width);
    const Term extreme = bit(29) ? maximum(old, value, !bit(30)) : minimum(old, value, !bit(30));
    branch(ne(builder().emit(Op::compare_swap, old.width, {address, old, extreme}), old), relative(0));
    return set_rd(old);
  }
};

}  // namespace

bool lift_integer(const Context& context) { return Integer(context).lift(); }

}  // namespace rea::native::riscv_lifting
