// The ARM instruction set, by the tables of chapter A5 of the ARMv7 Architecture Reference Manual.

#include "native/arch/arm.h"

#include <bit>

#include "native/arch/arm_lowering.h"
#include "native/arch/disassembler.h"

namespace rea::native {
namespace arm {
namespace {

class WordLowering : ArmLowering {
 public:
  WordLowering(uint32_t word, Instruction& out) : ArmLowering(word, out, 8) {}

  bool lower() {
    // Linkers fill with zeros or with d4.
    const bool is_fill = word() == 0 || word() == 0xd4d4d4d4;
    out_.is_padding = is_fill || word() == 0xe1a00000 || word() == 0xe320f000;
    if (is_fill) return trap();
    if (out_.is_padding) return true;
    if (!(bits(31, 28) > always ? unconditional() : by_group())) return false;
    finish();
    make_conditional(out_, bits(31, 28));
    return true;
  }

 private:
  Register rn() const { return register_at(16); }
  Register rd() const { return register_at(12); }
  Register rm() const { return register_at(0); }
  Indexing indexing() const { return {bit(24), bit(23), bit(21) || !bit(24)}; }

  bool by_group() {
    switch (bits(27, 25)) {
      case 0b000:
        if (bit(7) && bit(4)) return bits(6, 5) == 0 ? multiply_or_exclusive() : extra_load_or_store();
        return matches(0x01900000, 0x01000000) ? miscellaneous() : data_processing();
      case 0b001:
        if (!matches(0x01900000, 0x01000000)) return data_processing();
        return bit(21) || move_half(rd(), bits(19, 16) << 12 | bits(11, 0), bit(22));
      case 0b010:
      case 0b011:
        if (bit(25) && bit(4)) return media();
        locate(rn(), bit(25) ? shifted(rm(), bits(6, 5), bits(11, 7)) : Operand{bits(11, 0)}, indexing());
        return single(bit(20), rd(), bit(22) ? 1 : 4);
      case 0b100:
        return multiple(bit(20), rn(), bits(15, 0), {bit(24), bit(23), bit(21)});
      case 0b101:
        return branch(bit(24) ? Control::call : Control::jump, signed_bits(23, 0) * 4);
      default:
        return bits(27, 24) == 0xf ? write(0) : coprocessor();
    }
  }

  bool unconditional() {
    if (bits(27, 25) == 0b101) return call_other_set(signed_bits(23, 0) * 4 + (bit(24) ? 2 : 0));
    if (matches(0x0f100000, 0x04000000)) return vector_memory();
    if (matches(0x0e50ffff, 0x08100a00)) return transfer_through(Control::return_, no_register);
    // Vector arithmetic, changes of mode, preloads and barriers, and ARMv8's additions to the float unit.
    return bits(27, 25) == 0b001 || bits(27, 20) == 0x10 || matches(0x0c10f000, 0x0410f000) ||
           matches(0x0e5fffe0, 0x084d0500) || matches(0x0f000e00, 0x0e000a00);
  }

  bool data_processing() {
    const auto alu = static_cast<Alu>(bits(24, 21));
    Operand second{std::rotr(bits(7, 0), static_cast<int>(2 * bits(11, 8)))};
    if (!bit(25)) second = shifted(rm(), bit(4) ? 3 : bits(6, 5), bits(11, 7));
    if (!bit(25) && bit(4)) read(register_at(8));
    const bool tests = alu >= Alu::tst && alu <= Alu::cmn;
    const bool moves = alu == Alu::mov || alu == Alu::mvn;
    return arithmetic(alu, rd(), rn(), second, bit(20)) && !(tests && rd() != 0) && !(moves && rn() != 0);
  }

  bool miscellaneous() {
    if (matches(0x0fffffd0, 0x012fff10)) return exchange(rm(), bit(5));
    if (bit(7)) return multiply(bits(22, 21) == 0b10);
    if (bits(6, 4) == 0b111) return true;  // breakpoints and calls of a monitor
    if (bits(6, 4) == 0) return bit(21) ? compute(flags_register, rm()) : write(rd()) && rd() != pc;
    return compute(rd(), rm()) && rd() != pc;
  }

  bool multiply(bool is_long) {
    if (is_long) out_.writes |= only(rd());
    return compute(rn(), rm(), register_at(8)) && (out_.writes & only(pc)) == 0;
  }

  bool multiply_or_exclusive() {
    if (!bit(24)) {
      if (bit(20)) out_.writes = only(flags_register);
      return multiply(bit(23) || bits(23, 21) == 0b010);
    }
    address(rn(), 0);
    if (bits(23, 20) == 0b1011) out_.writes = only(rd() + 1);
    const bool only_releases = bit(23) && !bit(20) && !bit(9);
    return access(bit(20) ? Access::read : Access::write, 4) && (only_releases || (write(rd()) && rd() != pc));
  }

  bool extra_load_or_store() {
    locate(rn(), bit(22) ? Operand{bits(11, 8) << 4 | bits(3, 0)} : Operand{.reg = rm()}, indexing());
    if (!bit(20) && bit(6)) return pair(!bit(5), rd(), rd() + 1) && rd() % 2 == 0;
    return single(bit(20), rd(), bit(5) ? 2 : 1, bit(6)) && rd() != pc;
  }

  bool media() {
    if (matches(0x0ff000f0, 0x07f000f0)) return trap();
    if (bits(24, 23) == 0b10 || bits(24, 20) == 0b11000) return multiply(bits(22, 20) == 0b100);
    if (rd() == pc) return false;
    if (matches(0x0faf0ff0, 0x06af0070)) return extend(rd(), rm(), bit(20) ? 2 : 1, !bit(22));
    if (matches(0x0fe00070, 0x07e00050)) return extract(rd(), rm(), bits(20, 16) + 1);
    return compute(rd(), rm());
  }
};

class ArmDecoder final : public Decoder {
 public:
  ArmDecoder() : Decoder(arm::convention(false)) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    if (bytes.size() < 4 || address.value % 4 != 0) return false;
    instruction = {.address = address, .length = 4};
    return WordLowering(ByteReader(bytes, "instruction").u32(), instruction).lower();
  }

  void continue_from(const Instruction& previous, Instruction& instruction) const override {
    recognise_linked_jump(previous, instruction);
  }

  std::string text(Bytes bytes, Address address) const override {
    static const Disassembler disassembler("armv8a", "cortex-a53", "");
    // ARMv8 has dropped swp and most coprocessors.
    static const Disassembler older("armv7a", "cortex-a15", "");
    std::string text = older.text(bytes, address);
    if (text == "(bad)") text = disassembler.text(bytes, address);
    Instruction instruction;
    return decode(bytes, address, instruction) ? with_plain_operands(std::move(text), instruction) : text;
  }
};

}  // namespace
}  // namespace arm

const Decoder& arm_decoder() {
  static const arm::ArmDecoder decoder;
  return decoder;
}

// Most ARM instructions begin with the condition "always", and none has another until the flags are set.
bool looks_like_arm(const Image& image, Address address) {
  const Bytes bytes = image.bytes_at(address);
  constexpr size_t enough = 8;
  size_t count = 0;
  size_t unconditional = 0;
  bool has_flags = false;
  for (Instruction instruction; count < enough && (instruction.falls_through() || instruction.control == Control::call);
       ++count) {
    const Bytes rest = bytes.subspan(4 * count);
    if (!arm_decoder().decode(rest, address + 4 * count, instruction) || instruction.is_unusual ||
        (instruction.predicate != 0 && !has_flags)) {
      return unconditional >= 3;
    }
    if (instruction.target.value != 0 && !image.is_executable(instruction.target)) return false;
    if (count == 0 && instruction.control != Control::next && instruction.access != Access::none &&
        !instruction.is_literal)
      return false;
    has_flags |= (instruction.writes & only(flags_register)) != 0;
    unconditional += rest[3] >> 4 == arm::always ? 1 : 0;
  }
  return unconditional >= std::min<size_t>(count, 3) || (count < enough && unconditional >= 2);
}

}  // namespace rea::native
