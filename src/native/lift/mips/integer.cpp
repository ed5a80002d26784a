// Arithmetic, loads and stores on the general registers. `add` and `sub` do not trap on overflow here.

#include "native/lift/mips/context.h"
#include "native/lift/mips/unaligned.h"

namespace rea::native::mips_lifting {
namespace {

class Integer : Context {
 public:
  explicit Integer(const Context& context) : Context(context) {}

  bool lift() const {
    switch (opcode()) {
      case 0x00:
        return special();
      case 0x01:
        return rt() >> 3 == 1 && trap_if(rt() & 7, constant(offset()));
      case 0x08:
      case 0x09:
        return set(rt(), effective_address());
      case 0x0a:
      case 0x0b:
        return set_if_less(rt(), constant(offset()), bit(26));
      case 0x0c:
      case 0x0d:
      case 0x0e:
        return set(rt(), logical(bits(27, 26), constant(bits(15, 0))));
      case 0x0f:
        return rs() == 0 && set(rt(), constant(bits(15, 0) << 16));
      case 0x1c:
        return special2();
      case 0x1f:
        return special3();
      default:
        return memory();
    }
  }

 private:
  Term first() const { return get(rs()); }
  Term second() const { return get(rt()); }

  bool set_if_less(unsigned target, Term right, bool is_unsigned) const {
    if (is_unsigned && rs() == 0) return set(target, zext(ne(right, 0), 32));
    return set(target, zext(apply(is_unsigned ? Op::ult : Op::slt, first(), right), 32));
  }

  // A move is one of these with `zero`.
  Term combined(Op op, Term right) const {
    if (op != Op::bit_and && right.constant() == 0) return first();
    if (op != Op::bit_and && rs() == 0) return op == Op::sub ? -right : right;
    return apply(op, first(), right);
  }

  Term logical(unsigned kind, Term right) const {
    const Term result = combined(std::array{Op::bit_and, Op::bit_or, Op::bit_xor, Op::bit_or}[kind], right);
    return kind == 3 ? ~result : result;
  }

  bool special() const {
    switch (function()) {
      case 0x01:
        return sa() == 0 && !bit(17) && move_if(float_condition());
      case 0x0c:
        return perform(Op::system_call);
      case 0x0d:
        return perform(Op::trap);
      case 0x0f:
        return bits(25, 11) == 0 && perform(Op::fence);
      default:
        if (function() < 8) return shift();
        if (function() >> 3 == 6) return is_division_check() || trap_if(function() & 7, second());
        return sa() == 0 && three_registers();
    }
  }

  bool three_registers() const {
    switch (function()) {
      case 0x0a:
      case 0x0b:
        return move_if(apply(bit(0) ? Op::ne : Op::eq, second(), 0));
      case 0x10:
      case 0x12:
        return bits(25, 16) == 0 && set(rd(), get(bit(1) ? lo : hi));
      case 0x11:
      case 0x13:
        return bits(20, 11) == 0 && set(bit(1) ? lo : hi, first());
      case 0x18:
      case 0x19:
        return rd() == 0 && set_both(bit(0) ? Op::umul_high : Op::smul_high, Op::mul);
      case 0x1a:
      case 0x1b:
        return rd() == 0 && set_both(bit(0) ? Op::urem : Op::srem, bit(0) ? Op::udiv : Op::sdiv);
      case 0x2a:
      case 0x2b:
        return set_if_less(rd(), second(), bit(0));
      default:
        if (function() >> 3 != 4) return false;
        return set(rd(), bit(2) ? logical(bits(1, 0), second()) : combined(bit(1) ? Op::sub : Op::add, second()));
    }
  }

  bool shift() const {
    const bool is_variable = bit(2);
    const unsigned spare = is_variable ? sa() : rs();
    const bool rotates = bits(1, 0) == 2 && spare == 1;
    if (bits(1, 0) == 1 || (spare != 0 && !rotates)) return false;
    if (rd() == 0) return true;
    const Op op = rotates ? Op::rotr : !bit(1) ? Op::shl : bit(0) ? Op::ashr : Op::lshr;
    return set(rd(), is_variable ? apply(op, second(), first() & 31) : shifted(op, second(), sa()));
  }

  bool move_if(Term condition) const { return set(rd(), select(condition, first(), get(rd()))); }

  bool set_both(Op high, Op low) const {
    const Term left = first();
    const Term right = second();
    return set(hi, apply(high, left, right)) && set(lo, apply(low, left, right));
  }

  // Compilers put `teq DIVISOR, zero, 7` beside each division. It stands for the fault that other processors raise.
  bool is_division_check() const { return matches(0xfc1fffff, 0x000001f4) && rs() != 0; }

  bool trap_if(unsigned kind, Term right) const {
    if (kind == 5 || kind == 7) return false;
    const Term test = apply(kind >= 4 ? Op::eq : kind % 2 == 0 ? Op::slt : Op::ult, first(), right);
    const Term passes = kind < 2 || kind == 6 ? test : ~test;
    if (passes.constant() == 1) return true;
    if (passes.constant() != 0) branch(passes, relative(instruction_size));
    return perform(Op::trap);
  }

  bool special2() const {
    if (function() == 0x3f) return perform(Op::trap);
    if (sa() != 0) return false;
    if (function() == 0x02) return set(rd(), first() * second());
    if (function() >> 1 == 0x10) return set(rd(), apply(Op::leading_zeros, bit(0) ? ~first() : first()));
    if (!matches(0xf83a, 0)) return false;
    const Term product = extend(first(), 64, !bit(0)) * extend(second(), 64, !bit(0));
    const Term sum = apply(bit(2) ? Op::sub : Op::add, joined(get(lo), get(hi)), product);
    return set(hi, extract(sum, 32, 32)) && set(lo, extract(sum, 32));
  }

  bool special3() const {
    switch (function()) {
      case 0x00:
        return sa() + rd() < 32 && set(rt(), field_of(first(), sa(), rd() + 1, false));
      case 0x04:
        return rd() >= sa() && set(rt(), with_field(second(), first(), sa(), rd() + 1 - sa()));
      case 0x20:
        if (rs() != 0) return false;
        if (sa() == 0x02) return set(rd(), apply(Op::rotr, apply(Op::byte_swap, second()), 16));
        return (sa() == 0x10 || sa() == 0x18) && set(rd(), sext(extract(second(), bit(9) ? 16 : 8), 32));
      default:
        return matches(0xffe0ffff, 0x7c00e83b) && set(rt(), get(thread_pointer));
    }
  }

  bool memory() const {
    if (is_partial_access(*this)) return lift_partial_access(*this);
    const Width width = bit(27) ? 32 : bit(26) ? 16 : 8;
    switch (opcode()) {
      case 0x20:
      case 0x21:
      case 0x23:
      case 0x24:
      case 0x25:
        return set(rt(), extend(load(effective_address(), width), 32, !bit(28)));
      case 0x28:
      case 0x29:
      case 0x2b:
        store(effective_address(), extract(second(), width));
        return true;
      case 0x30:
        return set(rt(), load(effective_address(), 32));
      case 0x38:
        return set(rt(), zext(builder().emit(Op::store_exclusive, 1, {effective_address(), second()}), 32));
      default:
        return opcode() == 0x33;  // a prefetch
    }
  }
};

}  // namespace

bool lift_integer(const Context& context) { return Integer(context).lift(); }

}  // namespace rea::native::mips_lifting
