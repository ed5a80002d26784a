// The Thumb instruction set, by the tables of chapter A6 of the ARMv7 Architecture Reference Manual.

#include <array>
#include <bit>

#include "native/arch/arm.h"
#include "native/arch/arm_lowering.h"
#include "native/arch/disassembler.h"

namespace rea::native {
namespace arm {
namespace {

// What LLVM's linker fills with. It is also a branch.
constexpr uint32_t linker_fill = 0xd4d4;

class NarrowLowering : ArmLowering {
 public:
  NarrowLowering(uint32_t half, Instruction& out) : ArmLowering(half, out, 4) {}

  bool lower() {
    out_.is_padding = word() == 0 || word() == 0x46c0 || word() == 0xbf00;
    if (out_.is_padding) return true;
    out_.is_padding = word() == linker_fill;
    if (!by_group()) return false;
    finish();
    return true;
  }

 private:
  Register low_at(unsigned low) const { return static_cast<Register>(bits(low + 2, low)); }

  bool by_group() {
    switch (bits(15, 11)) {
      case 0b00000 ... 0b00010:
        return arithmetic(Alu::mov, low_at(0), no_register, shifted(low_at(3), bits(12, 11), bits(10, 6)), true);
      case 0b00011:
        if (bit(10) && bits(8, 6) == 0) return arithmetic(Alu::mov, low_at(0), no_register, {.reg = low_at(3)}, true);
        return arithmetic(bit(9) ? Alu::sub : Alu::add, low_at(0), low_at(3),
                          bit(10) ? Operand{bits(8, 6)} : Operand{.reg = low_at(6)}, true);
      case 0b00100 ... 0b00111:
        return arithmetic(std::array{Alu::mov, Alu::cmp, Alu::add, Alu::sub}[bits(12, 11)], low_at(8), low_at(8),
                          {bits(7, 0)}, true);
      case 0b01000:
        return bit(10) ? high_registers() : data_processing();
      case 0b01001:
        locate(pc, {4 * bits(7, 0)});
        return load(low_at(8), 4);
      case 0b01010:
      case 0b01011:
        locate(low_at(3), {.reg = low_at(6)});
        return single(bits(11, 9) >= 3, low_at(0), std::array{4, 2, 1, 1, 4, 2, 1, 2}[bits(11, 9)], bits(10, 9) == 3);
      case 0b01100 ... 0b10001: {
        const unsigned size = bit(15) ? 2 : (bit(12) ? 1 : 4);
        locate(low_at(3), {size * bits(10, 6)});
        return single(bit(11), low_at(0), size);
      }
      case 0b10010:
      case 0b10011:
        locate(sp, {4 * bits(7, 0)});
        return single(bit(11), low_at(8), 4);
      case 0b10100:
      case 0b10101:
        return arithmetic(Alu::add, low_at(8), bit(11) ? sp : pc, {4 * bits(7, 0)}, false);
      case 0b10110:
      case 0b10111:
        return miscellaneous();
      case 0b11000:
      case 0b11001:
        return multiple(bit(11), low_at(8), bits(7, 0), {.is_before = false, .writes_back = true});
      case 0b11100:
        return branch(Control::jump, signed_bits(10, 0) * 2);
      default:
        if (bits(11, 8) >= always) return bit(8) ? write(0) : trap();
        branch(Control::jump, signed_bits(7, 0) * 2);
        make_conditional(out_, bits(11, 8));
        return true;
    }
  }

  bool data_processing() {
    // Shifts and multiplication are given as eor, which says as little of the result.
    using enum Alu;
    constexpr std::array alus{and_, eor, eor, eor, eor, adc, sbc, eor, tst, mvn, cmp, cmn, orr, eor, bic, mvn};
    return arithmetic(alus[bits(9, 6)], low_at(0), low_at(0), {.reg = low_at(3)}, true);
  }

  bool high_registers() {
    const auto first = static_cast<Register>(bits(7, 7) << 3 | bits(2, 0));
    if (bits(9, 8) == 3) return exchange(register_at(3), bit(7)) && bits(2, 0) == 0;
    return arithmetic(std::array{Alu::add, Alu::cmp, Alu::mov}[bits(9, 8)], first, first, {.reg = register_at(3)},
                      bit(8));
  }

  bool miscellaneous() {
    switch (bits(11, 8)) {
      case 0b0000:
        return arithmetic(bit(7) ? Alu::sub : Alu::add, sp, sp, {4 * bits(6, 0)}, false);
      case 0b0001:
      case 0b0011:
      case 0b1001:
      case 0b1011:
        read(low_at(0));
        return branch(Control::branch, bits(9, 9) << 6 | bits(7, 3) << 1);
      case 0b0010:
        return extend(low_at(0), low_at(3), bit(6) ? 1 : 2, !bit(7));
      case 0b0100:
      case 0b0101:
        return multiple(false, sp, bits(7, 0) | bits(8, 8) << lr, {.adds = false, .writes_back = true});
      case 0b1100:
      case 0b1101:
        return multiple(true, sp, bits(7, 0) | bits(8, 8) << pc, {.is_before = false, .writes_back = true});
      case 0b0110:
        return bits(7, 6) == 1;  // setend and cps
      case 0b1010:
        return compute(low_at(0), low_at(3));
      case 0b1110:
        return true;  // bkpt
      case 0b1111:
        if (bits(3, 0) != 0) out_.if_then = static_cast<uint8_t>(bits(7, 0));
        return out_.if_then == 0 || bits(7, 4) <= always;
      default:
        return false;
    }
  }
};

// The first halfword is the upper half of the word.
class WideLowering : ArmLowering {
 public:
  WideLowering(uint32_t word, Instruction& out) : ArmLowering(word, out, 4) {}

  bool lower() {
    out_.is_padding = word() == 0xf3af8000;
    if (!by_group()) return false;
    finish();
    return true;
  }

 private:
  Register rn() const { return register_at(16); }
  Register rt() const { return register_at(12); }
  Register rd() const { return register_at(8); }
  Register rm() const { return register_at(0); }
  uint32_t immediate12() const { return bits(26, 26) << 11 | bits(14, 12) << 8 | bits(7, 0); }

  bool by_group() {
    if (bits(28, 27) == 0b10) {
      if (bit(15)) return branch_or_control();
      return bit(25) ? plain_immediate() && rd() != pc : data_processing({modified_immediate()});
    }
    if (bit(26)) return bits(25, 24) == 0b11 || coprocessor();
    if (!bit(28)) {
      if (bit(25)) return data_processing(shifted(rm(), bits(5, 4), bits(14, 12) << 2 | bits(7, 6))) && !bit(15);
      if (bit(22)) return dual_or_exclusive();
      return multiple(bit(20), rn(), bits(15, 0), {bit(24), bit(23), bit(21)}) && bit(24) != bit(23) && !bit(sp);
    }
    if (!bit(25)) return bit(24) && !bit(20) ? vector_memory() : load_or_store();
    return (bit(24) ? multiply() : data_register()) && (out_.writes & only(pc)) == 0;
  }

  uint32_t modified_immediate() const {
    const uint32_t code = immediate12();
    if (code >= 0x400) return std::rotr(0x80 | (code & 0x7f), static_cast<int>(code >> 7));
    return (code & 0xff) * std::array{1U, 0x00010001U, 0x01000100U, 0x01010101U}[code >> 8];
  }

  bool data_processing(const Operand& second) {
    const bool tests = rd() == pc && bit(20);
    const auto as = [&](Alu alu) { return arithmetic(alu, rd(), rn(), second, bit(20)) && (tests || rd() != pc); };
    switch (bits(24, 21)) {
      case 0b0000:
        return as(tests ? Alu::tst : Alu::and_);
      case 0b0010:
        return as(rn() == pc ? Alu::mov : Alu::orr) && !tests;
      case 0b0011:
        return as(rn() == pc ? Alu::mvn : Alu::bic) && !tests;
      case 0b0100:
        return as(tests ? Alu::teq : Alu::eor);
      case 0b1000:
        return as(tests ? Alu::cmn : Alu::add);
      case 0b1101:
        return as(tests ? Alu::cmp : Alu::sub);
      case 0b1010:
      case 0b1011:
        return as(Alu::adc) && !tests;
      case 0b0001:
      case 0b0110:
      case 0b1110:
        return as(Alu::bic) && !tests;
      default:
        return false;
    }
  }

  bool plain_immediate() {
    switch (bits(24, 20)) {
      case 0b00000:
      case 0b01010:
        return arithmetic(bit(23) ? Alu::sub : Alu::add, rd(), rn(), {immediate12()}, false);
      case 0b00100:
      case 0b01100:
        return move_half(rd(), bits(19, 16) << 12 | immediate12(), bit(23));
      case 0b11100:
        return extract(rd(), rn(), bits(4, 0) + 1);
      default:
        return compute(rd(), rn()) && bit(24) && !bit(20);
    }
  }

  bool branch_or_control() {
    const uint32_t sign = bits(26, 26);
    if (bit(14) || bit(12)) {
      const uint32_t top = sign << 2 | (bits(13, 13) ^ sign ^ 1) << 1 | (bits(11, 11) ^ sign ^ 1);
      const int64_t distance = sign_extended(top << 22 | bits(25, 16) << 12 | bits(10, 0) << 1, 25);
      return bit(12) ? branch(bit(14) ? Control::call : Control::jump, distance) : call_other_set(distance) && !bit(0);
    }
    if (bits(25, 22) < always) {
      const uint32_t top = sign << 2 | bits(11, 11) << 1 | bits(13, 13);
      branch(Control::jump, sign_extended(top << 18 | bits(21, 16) << 12 | bits(10, 0) << 1, 21));
      make_conditional(out_, bits(25, 22));
      return true;
    }
    if (bit(26)) return bits(22, 21) == 3 && (!bit(13) || trap());
    if (bits(22, 20) == 0b101) return transfer_through(Control::return_, no_register);
    if (bits(22, 21) == 0b11) return write(rd()) && rd() != pc;
    return bit(21) || compute(flags_register, rn());
  }

  bool dual_or_exclusive() {
    if (bit(24) || bit(21)) {
      locate(rn(), {4 * bits(7, 0)}, {bit(24), bit(23), bit(21)});
      return pair(bit(20), rt(), rd());
    }
    if (matches(0xfff0ffe0, 0xe8d0f000)) {
      locate(rn(), shifted(rm(), 0, bits(4, 4)));
      out_.operation = Operation::table_branch;
      return access(Access::read, bit(4) ? 2 : 1) && transfer_through(Control::jump, no_register);
    }
    address(rn(), bit(23) ? 0 : 4 * bits(7, 0));
    out_.writes = (bit(20) ? only(rt()) | (bit(23) ? only(rd()) : 0) : only(bit(23) ? rm() : rd())) & ~only(pc);
    return access(bit(20) ? Access::read : Access::write, 4);
  }

  bool load_or_store() {
    if (bit(23) || rn() == pc) {
      locate(rn(), {bits(11, 0)}, {.adds = bit(23)});
    } else if (bit(11)) {
      locate(rn(), {bits(7, 0)}, {bit(10), bit(9), bit(8)});
    } else if (bits(10, 6) == 0) {
      locate(rn(), shifted(rm(), 0, bits(5, 4)));
    } else {
      return false;
    }
    const bool preloads = rt() == pc && bit(20) && !bit(22);
    return preloads ||
           (single(bit(20), rt(), 1U << bits(22, 21), bit(24)) && bits(22, 21) != 3 && !(bit(24) && bit(22)));
  }

  bool data_register() {
    if (matches(0xffaff0f0, 0xfa0ff080)) return extend(rd(), rm(), bit(22) ? 1 : 2, !bit(20));
    if (matches(0xff90f0f0, 0xfa10f000)) out_.writes = only(flags_register);
    return compute(rd(), rn(), rm()) && rt() == pc;
  }

  bool multiply() {
    const bool divides = bits(7, 4) == 0xf;
    if (bit(23) && !divides) out_.writes = only(rt());
    return compute(rd(), rn(), rm()) && (bit(23) || bits(7, 6) == 0);
  }
};

class ThumbDecoder final : public Decoder {
 public:
  ThumbDecoder() : Decoder(arm::convention(true)) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    if (bytes.size() < 2 || address.value % 2 != 0) return false;
    ByteReader halves(bytes, "instruction");
    const uint32_t first = halves.u16();
    const bool is_wide = first >= 0xe800;
    instruction = {.address = address, .length = static_cast<uint8_t>(is_wide ? 4 : 2)};
    if (!is_wide) return NarrowLowering(first, instruction).lower();
    return bytes.size() >= 4 && WideLowering(first << 16 | halves.u16(), instruction).lower();
  }

  void continue_from(const Instruction& previous, Instruction& instruction) const override {
    if (instruction.is_padding && instruction.control == Control::branch) {
      // No flags outlast a call.
      const bool is_fill = previous.is_padding || !previous.falls_through();
      instruction.is_padding = is_fill;
      if (is_fill)
        instruction = {.address = instruction.address, .length = 2, .control = Control::trap, .is_padding = true};
    }
    // ARMv4T cannot pop into the program counter and change the instruction set.
    const bool pops_target = previous.stack_growth < 0 && (previous.writes & only(instruction.source)) != 0;
    if (pops_target && instruction.control == Control::jump) {
      instruction.control = Control::return_;
      instruction.is_indirect = false;
    }
    recognise_linked_jump(previous, instruction);
    const uint32_t state = previous.if_then;
    if (state == 0) return;
    // Inside the block, a narrow instruction that has a result leaves the flags alone.
    if (instruction.length == 2 && instruction.destination != no_register) instruction.writes &= ~only(flags_register);
    make_conditional(instruction, state >> 4);
    instruction.if_then = (state & 7) == 0 ? 0 : static_cast<uint8_t>((state & 0xe0) | ((state << 1) & 0x1f));
  }

  std::string text(Bytes bytes, Address address) const override {
    Instruction instruction;
    if (!decode(bytes, address, instruction)) instruction = {.address = address};
    return text_in_context(bytes, instruction);
  }

  std::string text_in_context(Bytes bytes, const Instruction& instruction) const override {
    static const Disassembler microcontroller("thumbv8m.main", "cortex-m33", "+fp-armv8d16");
    static const Disassembler application("thumbv7a", "cortex-a15", "");
    Instruction alone;
    const bool is_in_block =
        instruction.predicate != 0 && decode(bytes, instruction.address, alone) && alone.predicate == 0;
    const std::array<uint8_t, 2> if_then{static_cast<uint8_t>(condition_of(instruction) << 4 | 8), 0xbf};
    const Bytes before = is_in_block ? Bytes(if_then) : Bytes();
    std::string text = microcontroller.text(bytes, instruction.address, before);
    if (text == "(bad)") text = application.text(bytes, instruction.address, before);
    return with_plain_operands(std::move(text), instruction);
  }
};

}  // namespace
}  // namespace arm

const Decoder& thumb_decoder() {
  static const arm::ThumbDecoder decoder;
  return decoder;
}

}  // namespace rea::native
