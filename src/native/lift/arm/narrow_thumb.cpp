// Thumb's encodings of 16 bits.

#include "native/lift/arm/operations.h"

namespace rea::native::arm_lifting {
namespace {

class NarrowThumb : Operations {
 public:
  using Operations::Operations;

  bool lift() const {
    switch (bits(15, 12)) {
      case 0b0000:
      case 0b0001:
        if (bits(12, 11) != 0b11) return data(Data::mov, shifted_by_immediate(middle(), bits(12, 11), bits(10, 6)));
        return process(bit(9) ? Data::sub : Data::add, sets_flags(), low(), middle(),
                       {bit(10) ? constant(third()) : r(third())});
      case 0b0010:
      case 0b0011: {
        const Data kind = std::array{Data::mov, Data::cmp, Data::add, Data::sub}[bits(12, 11)];
        return process(kind, sets_flags() || kind == Data::cmp, high(), high(), {constant(bits(7, 0))});
      }
      case 0b0100:
        if (bit(11)) return move_one(true, high(), 32, false, {program_counter, constant(4 * bits(7, 0))});
        return bit(10) ? any_registers() : two_registers();
      case 0b0101: {
        const unsigned kind = bits(11, 9);
        const Width width = std::array<Width, 8>{32, 16, 8, 8, 32, 16, 8, 16}[kind];
        return move_one(kind >= 3, low(), width, kind % 4 == 3, {middle(), r(third())});
      }
      case 0b0110:
      case 0b0111:
      case 0b1000: {
        const Width width = bit(15) ? 16 : bit(12) ? 8 : 32;
        return move_one(bit(11), low(), width, false, {middle(), constant(bits(10, 6) * width / 8)});
      }
      case 0b1001:
        return move_one(bit(11), high(), 32, false, {stack_pointer, constant(4 * bits(7, 0))});
      case 0b1010:
        return set_r(high(), displaced(base(bit(11) ? unsigned{stack_pointer} : program_counter), 4 * bits(7, 0)));
      case 0b1011:
        return miscellaneous();
      case 0b1100:
        return move_block({high(), bits(7, 0), bit(11), true, false, !bit(11) || !bit(high())});
      case 0b1101:
        if (bits(11, 9) == 0b111) return perform(bit(8) ? Op::system_call : Op::trap);
        return jump(relative(2 * signed_bits(7, 0)));
      default:
        return jump(relative(2 * signed_bits(10, 0)));
    }
  }

 private:
  // The four places of a number of three bits.
  unsigned low() const { return bits(2, 0); }
  unsigned middle() const { return bits(5, 3); }
  unsigned third() const { return bits(8, 6); }
  unsigned high() const { return bits(10, 8); }
  bool sets_flags() const { return !site().is_in_it_block; }

  bool data(Data kind, const Shifted& operand) const { return process(kind, sets_flags(), low(), low(), operand); }

  bool two_registers() const {
    const unsigned opcode = bits(9, 6);
    switch (opcode) {
      case 0b0010:
      case 0b0011:
      case 0b0100:
      case 0b0111:
        return data(Data::mov, shifted_by_register(low(), opcode == 0b0111 ? 3 : opcode - 2, middle()));
      case 0b1000:
      case 0b1010:
      case 0b1011:
        return process(static_cast<Data>(opcode), true, low(), low(), {r(middle())});
      case 0b1001:
        return process(Data::rsb, sets_flags(), low(), middle(), {constant(0)});
      case 0b1101:
        return multiply({low(), middle(), low(), program_counter}, false, sets_flags());
      default:
        return data(static_cast<Data>(opcode), {r(middle())});
    }
  }

  bool any_registers() const {
    const unsigned rd = bits(7, 7) << 3 | low();
    const unsigned rm = number_at(3);
    switch (bits(9, 8)) {
      case 0b00:
        return process(Data::add, false, rd, rd, {r(rm)});
      case 0b01:
        return process(Data::cmp, true, rd, rd, {r(rm)});
      case 0b10:
        return rd == rm ? rd != program_counter : set_r_or_leave(rd, r(rm), rm == link_register ? Op::ret : Op::jump);
      default:
        return low() == 0 && branch_and_exchange(rm, bit(7));
    }
  }

  bool miscellaneous() const {
    if (!bit(10) && bit(8)) {
      branch(apply(bit(11) ? Op::ne : Op::eq, r(low()), 0), relative(2 * (bits(9, 9) << 5 | bits(7, 3))));
      return true;
    }
    if (bits(10, 9) == 0b10) {
      const unsigned list = bits(7, 0) | bits(8, 8) << (bit(11) ? program_counter : unsigned{link_register});
      return move_block({stack_pointer, list, bit(11), bit(11), !bit(11), true});
    }
    switch (bits(11, 8)) {
      case 0b0000:
        return process(bit(7) ? Data::sub : Data::add, false, stack_pointer, stack_pointer, {constant(4 * bits(6, 0))});
      case 0b0010:
        return extend_and_add(4 * bits(7, 7) + (bit(6) ? 2 : 3), low(), program_counter, middle(), 0);
      case 0b1010:
        return bits(7, 6) != 0b10 && reverse(static_cast<Reversal>(bits(7, 6)), low(), middle());
      case 0b1110:
        return perform(Op::trap);
      default:
        return bits(11, 8) == 0b1111 && (bits(3, 0) != 0 || bits(7, 5) == 0);  // it, nop and yield
    }
  }
};

}  // namespace

bool lift_narrow_thumb(const Context& context) { return NarrowThumb(context).lift(); }

}  // namespace rea::native::arm_lifting
