// AArch64 keeps its registers in the same bit fields throughout each group of encodings, so what discovery needs
// is read straight from the word, many times faster than a full disassembler. Groups and field names are those of
// the Arm Architecture Reference Manual. An unallocated word inside an allocated group passes for an instruction.

#include "native/arch/aarch64.h"

#include "native/arch/aarch64_encoding.h"
#include "native/arch/disassembler.h"
#include "native/arch/lowering.h"

namespace rea::native {
namespace {

constexpr Register frame_pointer = 29;
constexpr Register link_register = 30;
constexpr Register stack_pointer = 31;

// Each method lowers one group, and returns false for an unallocated encoding.
class Aarch64Lowering : Lowering {
 public:
  Aarch64Lowering(uint32_t word, Instruction& out) : Lowering(word, out, word >> 31 != 0 ? 8 : 4) {}

  bool lower() {
    if (bits(28, 26) == 0b100) return data_immediate();
    if (bits(28, 26) == 0b101) return branch_or_system();
    if (bit(27) && !bit(25)) return load_or_store();
    if (bits(27, 25) == 0b101) return data_register();
    if (bits(27, 25) == 0b111) return vector();
    if (bits(28, 25) == 0b0010 || (bits(28, 25) == 0 && bit(31))) return scalable_vector();
    out_.control = Control::trap;
    out_.is_padding = word() == 0;
    return bits(31, 16) == 0;
  }

 private:
  // Number 31 is the stack pointer in some fields, and the zero register in the others.
  Register register_or_sp(unsigned low) const { return static_cast<Register>(bits(low + 4, low)); }
  Register register_at(unsigned low) const { return bits(low + 4, low) == 31 ? no_register : register_or_sp(low); }

  void set_flags_if(bool sets) { out_.writes |= sets ? only(flags_register) : 0; }
  int64_t relative(int64_t offset) const { return static_cast<int64_t>(out_.address.value + offset); }

  bool data_immediate() {
    switch (bits(25, 23)) {
      case 0b000:
      case 0b001:
        return pc_relative();
      case 0b010:
        return add_immediate();
      case 0b100:
        return logical_immediate();
      case 0b101:
        return move_wide();
      case 0b110:
        return bit_field();
      default:
        return write(register_at(0));
    }
  }

  bool pc_relative() {
    const int64_t offset = signed_bits(23, 5) * 4 + bits(30, 29);
    out_.width = 8;
    write(register_at(0), bit(31) ? Operation::anchor : Operation::sum);
    if (bit(31)) {
      out_.immediate = relative(offset * 4096) & ~int64_t{0xfff};
    } else {
      out_.sum = {.displacement = relative(offset), .is_address = true};
    }
    return true;
  }

  bool add_immediate() {
    const bool subtracts = bit(30);
    const bool sets_flags = bit(29);
    set_immediate(int64_t{bits(21, 10)} << (bit(22) ? 12 : 0));
    out_.source = read(register_or_sp(5));
    out_.sum = {.displacement = subtracts ? -out_.immediate : out_.immediate, .base = out_.source};
    out_.compares = subtracts && sets_flags;
    write(sets_flags ? register_at(0) : register_or_sp(0), Operation::sum);
    set_flags_if(sets_flags);
    return true;
  }

  bool logical_immediate() {
    const auto mask = aarch64::Encoding(word()).bit_mask();
    if (!mask) return false;
    set_immediate(static_cast<int64_t>(truncated(*mask, out_.width)));
    out_.source = read(register_at(5));
    const uint32_t opc = bits(30, 29);
    const bool is_and = opc == 0b00 || opc == 0b11;
    const bool is_move = !is_and && out_.source == no_register;
    write(opc == 0b11 ? register_at(0) : register_or_sp(0),
          is_and ? Operation::mask : (is_move ? Operation::move : Operation::other));
    set_flags_if(opc == 0b11);
    return true;
  }

  bool move_wide() {
    const uint32_t opc = bits(30, 29);
    out_.sum.shift = static_cast<uint8_t>(16 * bits(22, 21));
    const uint64_t part = uint64_t{bits(20, 5)} << out_.sum.shift;
    set_immediate(static_cast<int64_t>(truncated(opc == 0b00 ? ~part : part, out_.width)));
    write(register_at(0), opc == 0b11 ? Operation::insert : Operation::move);
    return opc != 0b01 && (bit(31) || !bit(22));
  }

  bool bit_field() {
    const uint32_t opc = bits(30, 29);
    const uint32_t immr = bits(21, 16);
    const uint32_t imms = bits(15, 10);
    const Register source = read(register_at(5));
    if (opc == 0b01 || source == no_register) {
      write(register_at(0));
    } else if (immr == 0 && (imms == 7 || imms == 15 || imms == 31)) {
      write(register_at(0), Operation::move);
      out_.source = source;
      out_.input_size = static_cast<uint8_t>((imms + 1) / 8);
      out_.sign_extends = opc == 0b00;
    } else if (imms < immr) {
      write(register_at(0), Operation::sum);
      out_.sum = {.index = source, .shift = static_cast<uint8_t>((8 * out_.width - immr) & 63)};
    } else {
      // An unsigned field moved down is as bounded as a masked number.
      write(register_at(0), opc == 0b10 ? Operation::mask : Operation::other);
      out_.immediate = static_cast<int64_t>((uint64_t{2} << (imms - immr)) - 1);
    }
    return opc != 0b11 && bit(22) == bit(31);
  }

  bool transfer_by(Control control, int64_t words) {
    out_.control = control;
    out_.target = {static_cast<uint64_t>(relative(words * 4))};
    if (control == Control::call) out_.writes = only(link_register);
    return true;
  }

  bool branch_or_system() {
    if (bits(30, 26) == 0b00101) return transfer_by(bit(31) ? Control::call : Control::jump, signed_bits(25, 0));
    if (bits(30, 26) == 0b01101) {
      read(register_at(0));
      return transfer_by(Control::branch, bit(25) ? signed_bits(18, 5) : signed_bits(23, 5));
    }
    if (bits(31, 24) == 0x54) return conditional_branch();
    if (bits(31, 25) == 0b1101011) return branch_to_register();
    if (bits(31, 24) == 0xd4) {
      const bool is_system_call = bits(23, 21) == 0;
      if (is_system_call) write(0);
      if (!is_system_call) out_.control = Control::trap;
      return true;
    }
    out_.is_padding = word() == 0xd503201f;
    out_.is_marker = matches(0xffffff3f, 0xd503241f);
    if (bit(21)) write(register_at(0));
    return bits(31, 23) == 0b110101010;
  }

  bool conditional_branch() {
    read(flags_register);
    switch (bits(3, 0)) {
      case 0b0010:
        out_.condition = Condition::above_or_equal;
        break;
      case 0b0011:
        out_.condition = Condition::below;
        break;
      case 0b1000:
        out_.condition = Condition::above;
        break;
      case 0b1001:
        out_.condition = Condition::below_or_equal;
        break;
      default:
        break;
    }
    return transfer_by(Control::branch, signed_bits(23, 5));
  }

  bool branch_to_register() {
    const uint32_t opc = bits(23, 21);
    out_.control = opc == 0 ? Control::jump : (opc == 1 ? Control::call : Control::return_);
    out_.is_indirect = opc <= 1;
    if (out_.is_indirect) out_.source = read(register_at(5));
    if (opc == 1) out_.writes = only(link_register);
    return bits(20, 16) == 31;
  }

  void write_back(int64_t offset) {
    if (out_.sum.base == stack_pointer) {
      out_.stack_growth = static_cast<int32_t>(-offset);
    } else {
      out_.writes |= only(out_.sum.base);
    }
  }

  // Transfers the register in the lowest field, unless that is a vector register.
  void access_register(bool loads, unsigned size) {
    access(loads ? Access::read : Access::write, size);
    out_.width = 8;
    if (bit(26)) return;
    if (loads) {
      write(register_at(0), Operation::move);
    } else {
      store(register_at(0), size);
    }
  }

  bool load_or_store() {
    if (bits(29, 28) == 0b01 && !bit(24)) {
      out_.sum = {.displacement = relative(signed_bits(23, 5) * 4), .is_address = true};
      out_.sign_extends = bit(31);
      if (bits(31, 30) != 0b11) access_register(true, bit(31) && !bit(26) ? 4 : 4U << bits(31, 30));
      return true;
    }
    out_.sum.base = read(register_or_sp(5));
    if (bits(29, 28) == 0b11) return single_register();
    if (bits(29, 28) == 0b10) return register_pair();
    // Exclusive, ordered and structure accesses.
    access_register(bit(22), 1U << bits(31, 30));
    out_.operation = Operation::other;
    if (bit(26) && bit(23)) out_.writes |= only(out_.sum.base);
    if (!bit(26)) out_.writes |= only(register_at(16)) | (bit(22) ? only(register_at(10)) : 0);
    return true;
  }

  bool register_pair() {
    const unsigned size = bit(26) ? 4U << bits(31, 30) : (bit(31) ? 8 : 4);
    const int64_t offset = signed_bits(21, 15) * size;
    access_register(bit(22), 2 * size);
    if (bit(22)) out_.operation = Operation::other;
    if (!bit(26)) (bit(22) ? out_.writes : out_.reads) |= only(register_at(10));
    if (bits(24, 23) != 0b01) out_.sum.displacement = offset;
    if (bit(23)) write_back(offset);
    return bits(31, 30) != 0b11;
  }

  bool single_register() {
    const uint32_t scale = bit(26) && bit(23) ? 4 : bits(31, 30);
    const bool is_atomic = !bit(24) && bit(21) && bits(11, 10) != 0b10;
    if (is_atomic) {
      out_.access = bit(10) ? Access::read : Access::write;
      write(register_at(0));
      return !bit(26);
    }
    const bool is_prefetch = !bit(26) && scale == 3 && bit(23);
    if (!is_prefetch) access_register(bit(26) ? bit(22) : bits(23, 22) != 0, 1U << scale);
    out_.sign_extends = !bit(26) && bit(23);
    if (bit(24)) {
      out_.sum.displacement = bits(21, 10) << scale;
    } else if (bit(21)) {
      out_.sum.index = read(register_at(16));
      out_.sum.shift = static_cast<uint8_t>(bit(12) ? scale : 0);
      return bit(14);
    } else {
      if (bits(11, 10) != 0b01) out_.sum.displacement = signed_bits(20, 12);
      if (bit(10)) write_back(signed_bits(20, 12));
    }
    return true;
  }

  bool data_register() {
    if (bit(28)) return conditional_or_multiply();
    const bool is_extended = bit(24) && bit(21);
    const bool sets_flags = bit(24) ? bit(29) : bits(30, 29) == 0b11;
    const Register first = read(is_extended ? register_or_sp(5) : register_at(5));
    const Register second = read(register_at(16));
    const Register destination = is_extended && !sets_flags ? register_or_sp(0) : register_at(0);
    set_flags_if(sets_flags);
    if (matches(0x7fe0ffe0, 0x2a0003e0)) {
      write(destination, Operation::move);
      out_.source = second;
    } else if (bit(24) && !bit(30) && bits(23, 22) == 0) {
      write(destination, Operation::sum);
      out_.sum = {.base = first,
                  .index = second,
                  .shift = static_cast<uint8_t>(is_extended ? bits(12, 10) : bits(15, 10)),
                  .index_is_signed = is_extended && bit(15)};
    } else {
      write(destination);
    }
    return is_extended ? bits(23, 22) == 0 : (bit(31) || !bit(15));
  }

  bool conditional_or_multiply() {
    const uint32_t group = bits(24, 21);
    read(register_at(5));
    if (group <= 0b0100) read(flags_register);
    set_flags_if(bit(29));
    if (group != 0b0010) write(register_at(0));
    if (group == 0b0010 && bit(11)) set_immediate(bits(20, 16));
    return bit(24) || !bit(21);
  }

  bool vector() {
    const uint32_t opcode = bits(18, 16);
    const bool converts = matches(0x5f20fc00, 0x1e200000) || matches(0x5f200000, 0x1e000000);
    const bool converts_to_general = converts && opcode != 0b010 && opcode != 0b011 && opcode != 0b111;
    const bool moves_element_out = matches(0xbfe0ec00, 0x0e002c00);
    if (converts_to_general || moves_element_out) write(register_at(0));
    set_flags_if(matches(0x5f203c00, 0x1e202000) || matches(0x5f200c00, 0x1e200400));
    return true;
  }

  bool scalable_vector() {
    const bool counts_elements = matches(0xff20e000, 0x0420e000) || matches(0xff38c000, 0x25208000) ||
                                 matches(0xff38f800, 0x25288800) || matches(0xff20f000, 0x0420f000);
    if (counts_elements) write(register_at(0));
    const bool adds_vector_length = matches(0xff20f000, 0x04205000);
    if (adds_vector_length) write(register_or_sp(0));
    set_flags_if(bits(31, 25) == 0b0010010);
    return true;
  }
};

class Aarch64Decoder final : public Decoder {
 public:
  Aarch64Decoder()
      : Decoder({.instruction_alignment = 4,
                 .stack_pointer = stack_pointer,
                 .frame_pointer = frame_pointer,
                 .first_argument = 0,
                 .result = 0,
                 .preserved = register_range(19, link_register),
                 .undefined_at_entry = register_range(9, 15) | register_range(19, frame_pointer) | only(flags_register),
                 .clobbered_by_calls = register_range(0, 17) | only(link_register) | only(flags_register)}) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    if (bytes.size() < 4 || address.value % 4 != 0) return false;
    instruction = {.address = address, .length = 4};
    return Aarch64Lowering(ByteReader(bytes, "instruction").u32(), instruction).lower();
  }

  std::string text(Bytes bytes, Address address) const override { return aarch64_text(bytes, address); }
};

}  // namespace

std::string aarch64_text(Bytes bytes, Address address) {
  static const Disassembler disassembler("aarch64", "", "+all");
  return disassembler.text(bytes, address);
}

const Decoder& aarch64_decoder() {
  static const Aarch64Decoder decoder;
  return decoder;
}

}  // namespace rea::native
