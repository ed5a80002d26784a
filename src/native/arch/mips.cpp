// Field and table names are those of the MIPS32 Architecture for Programmers, volume II.

#include "native/arch/mips.h"

#include <array>
#include <charconv>

#include "native/arch/disassembler.h"
#include "native/arch/lowering.h"

namespace rea::native {
namespace {

enum : Register { at = 1, v0, v1, a0, a3 = 7, t0, t7 = 15, s0, s7 = 23, t8, t9, gp = 28, sp, fp, ra };

class MipsLowering : Lowering {
 public:
  MipsLowering(uint32_t word, Instruction& out) : Lowering(word, out, 4) {}

  bool lower() {
    switch (opcode()) {
      case 0x00:
        return special();
      case 0x01:
        return register_and_immediate();
      case 0x02:
      case 0x03:
        return delayed(bit(26) ? Control::call : Control::jump, {(out_.end().value & 0xf0000000) | bits(25, 0) << 2});
      case 0x04 ... 0x07:
      case 0x14 ... 0x17:
        return compare_and_branch();
      case 0x08 ... 0x0f:
        out_.is_unusual = rt() == no_register;
        return immediate_arithmetic();
      case 0x10 ... 0x12:
        return coprocessor();
      case 0x13:
        return indexed_float();
      case 0x1c:
        return multiply_or_count();
      case 0x1f:
        return bit_field();
      default:
        return bit(31) && load_or_store();
    }
  }

 private:
  uint32_t opcode() const { return bits(31, 26); }
  uint32_t function() const { return bits(5, 0); }
  Register register_at(unsigned low) const {
    return bits(low + 4, low) == 0 ? no_register : static_cast<Register>(bits(low + 4, low));
  }
  Register rs() const { return register_at(21); }
  Register rt() const { return register_at(16); }
  Register rd() const { return register_at(11); }

  bool delay(bool is_likely = false) {
    out_.delay_slot = is_likely ? DelaySlot::if_taken : DelaySlot::always;
    if (out_.control == Control::call) out_.writes |= only(ra);
    return true;
  }
  bool delayed(Control control, Address target, bool is_likely = false) {
    return transfer(control, target) && delay(is_likely);
  }
  Address branch_target() const { return out_.end() + signed_bits(15, 0) * 4; }

  bool special() {
    switch (function()) {
      case 0x00:
        out_.is_padding = word() == 0;
        return add(rd(), no_register, rt(), bits(10, 6)) && rs() == no_register;
      case 0x01:
        return write(rd());
      case 0x02:
        return (bits(10, 6) >= 24 && !bit(21) ? extract(rd(), rt(), 32 - bits(10, 6)) : compute(rd(), rt())) &&
               bits(25, 22) == 0;
      case 0x03:
        return compute(rd(), rt()) && rs() == no_register;
      case 0x08:
        return transfer_through(rs() == ra ? Control::return_ : Control::jump, rs()) && delay() && bits(20, 11) == 0;
      case 0x09:
        return transfer_through(rd() == no_register ? Control::jump : Control::call, rs()) && delay() &&
               rt() == no_register;
      case 0x0c:
        out_.writes = only(v0) | only(v1) | only(a3);
        return true;
      case 0x0d:
        return trap();
      case 0x0f:
        return bits(25, 11) == 0;
      case 0x10 ... 0x13:
      case 0x18 ... 0x1b:
        return compute((function() & 0x09) == 0 ? rd() : no_register, rs(), rt()) && bits(10, 6) == 0;
      case 0x30 ... 0x34:
      case 0x36:
        return compute(no_register, rs(), rt());
      default:
        return three_registers() && bits(10, 7) == 0;
    }
  }

  bool three_registers() {
    const bool copies = rs() == no_register || rt() == no_register;
    switch (function()) {
      case 0x20:
      case 0x21:
        return add(rd(), rs(), rt());
      case 0x25:
        return copies ? add(rd(), rs(), rt()) : compute(rd(), rs(), rt());
      case 0x2b:
        out_.compares = !copies;
        out_.source = rs();
        out_.against = rt();
        return compute(rd(), rs(), rt());
      case 0x04:
      case 0x06:
      case 0x07:
      case 0x0a:
      case 0x0b:
      case 0x22 ... 0x24:
      case 0x26:
      case 0x27:
      case 0x2a:
        out_.is_unusual = rd() == no_register;
        return compute(rd(), rs(), rt());
      default:
        return false;
    }
  }

  bool register_and_immediate() {
    read(rs());
    if (bit(19)) return true;  // traps and synci
    if (bit(18)) return false;
    const bool is_always = rs() == no_register && bit(16);
    if (!bit(20)) return delayed(is_always ? Control::jump : Control::branch, branch_target(), bit(17) && !is_always);
    const bool is_never = rs() == no_register && !bit(16);
    if (is_never || branch_target() == out_.address + 8) {
      out_.immediate = static_cast<int64_t>(out_.address.value + 8);
      return write(ra, Operation::anchor);
    }
    out_.predicate = is_always ? 0 : 2;
    return delayed(Control::call, branch_target());
  }

  bool compare_and_branch() {
    const bool tests_equality = !bit(27);
    if (tests_equality && !bit(26) && rs() == rt()) return delayed(Control::jump, branch_target());
    out_.source = read(rs());
    read(rt());
    // After sltu or sltiu, zero is false.
    if (tests_equality && rt() == no_register) out_.condition = bit(26) ? Condition::below : Condition::above_or_equal;
    return delayed(Control::branch, branch_target(), bit(30)) && (tests_equality || rt() == no_register);
  }

  bool immediate_arithmetic() {
    switch (opcode()) {
      case 0x08:
      case 0x09:
        return offset(rt(), rs(), signed_bits(15, 0));
      case 0x0a:
      case 0x0b:
        out_.compares = bit(26);
        return with_immediate(Operation::other, rt(), rs(), signed_bits(15, 0));
      case 0x0c:
        return with_immediate(Operation::mask, rt(), rs(), bits(15, 0));
      case 0x0d:
        return with_immediate(rs() == no_register ? Operation::move : Operation::set_bits, rt(), rs(), bits(15, 0));
      case 0x0e:
        return with_immediate(Operation::other, rt(), rs(), bits(15, 0));
      default:
        return with_immediate(Operation::upper, rt(), no_register, bits(15, 0) << 16) && rs() == no_register;
    }
  }

  bool coprocessor() {
    const uint32_t format = bits(25, 21);
    out_.is_unusual = opcode() == 0x12;
    const bool returns_from_exception = word() == 0x42000018 || word() == 0x4200001f;
    if (returns_from_exception) return transfer_through(Control::return_, no_register);
    if (format == 0x08) return delayed(Control::branch, branch_target(), bit(17)) && opcode() != 0x10;
    if (format < 0x04 || format == 0x0b) return write(rt());
    if (format < 0x08) return compute(no_register, rt());
    return opcode() == 0x11 ? format >= 0x10 && format <= 0x16 : format >= 0x10;
  }

  bool indexed_float() {
    if (function() >= 0x0e) return function() >= 0x20 || function() == 0x0f || function() == 0x1e;
    out_.sum = {.base = read(rs()), .index = read(rt())};
    return access(bit(3) ? Access::write : Access::read, bit(0) ? 8 : 4) && !bit(1);
  }

  bool multiply_or_count() {
    if (function() == 0x3f) return trap();
    if (function() == 0x20 || function() == 0x21) return compute(rd(), rs());
    return compute(function() == 0x02 ? rd() : no_register, rs(), rt()) && function() <= 0x05 && bits(10, 6) == 0;
  }

  bool bit_field() {
    if (function() == 0x00) return extract(rt(), rs(), bits(15, 11) + 1);
    if (function() == 0x04) return compute(rt(), rs());
    if (function() == 0x3b) return write(rt());
    if (function() != 0x20 || rs() != no_register) return false;
    return bit(10) ? extend(rd(), rt(), bit(9) ? 2 : 1, true) : compute(rd(), rt());
  }

  bool load_or_store() {
    address(rs(), signed_bits(15, 0));
    const unsigned size = std::min(bits(27, 26) + 1, 4U);
    switch (opcode()) {
      case 0x20:
      case 0x21:
      case 0x23 ... 0x25:
        return load(rt(), size, !bit(28));
      case 0x22:
      case 0x26:  // parts of an unaligned word
      case 0x30:
        return access(Access::read, 4) && write(rt());
      case 0x28:
      case 0x29:
      case 0x2b:
        return store(rt(), size);
      case 0x2a:
      case 0x2e:
        return access(Access::write, 4) && compute(no_register, rt());
      case 0x38:
        return access(Access::write, 4) && compute(rt(), rt());
      case 0x2f:
      case 0x33:  // cache and pref
        return true;
      default:
        out_.is_unusual = bit(27);
        return access(bit(29) ? Access::write : Access::read, bit(28) ? 8 : 4) && bit(30) && bit(27) != bit(26);
    }
  }
};

// LLVM prints most registers by number, and its directives around rdhwr.
std::string with_register_names(std::string text) {
  static constexpr std::array names{"zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1",
                                    "t2",   "t3", "t4", "t5", "t6", "t7", "s0", "s1", "s2", "s3",
                                    "s4",   "s5", "s6", "s7", "t8", "t9", "k0", "k1"};
  if (const size_t start = text.find("rdhwr"); start != std::string::npos)
    text = text.substr(start, text.find("  ", start) - start);
  const bool names_other_register =
      text.starts_with("rdhwr") || text.contains("c0 ") || text.starts_with("cfc") || text.starts_with("ctc");
  for (size_t sign = text.find('$'); sign != std::string::npos; sign = text.find('$', sign + 1)) {
    size_t number = names.size();
    const char* digits = text.data() + sign + 1;
    const char* end = std::from_chars(digits, text.data() + text.size(), number).ptr;
    if (number < names.size()) text.replace(sign + 1, end - digits, names[number]);
    if (names_other_register) break;
  }
  return text;
}

class MipsDecoder final : public Decoder {
 public:
  explicit MipsDecoder(std::endian order)
      : Decoder({.instruction_alignment = 4,
                 .stack_pointer = sp,
                 .frame_pointer = fp,
                 .first_argument = a0,
                 .result = v0,
                 .preserved = register_range(s0, s7) | only(fp) | only(ra),
                 .undefined_at_entry = register_range(at, v1) | register_range(t0, t8) | only(fp),
                 .clobbered_by_calls = register_range(at, t7) | only(t8) | only(t9) | only(ra),
                 .function_alignment = 4,
                 .builds_addresses = true,
                 .own_address = t9,
                 .global_pointer = gp}),
        order_(order) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    if (bytes.size() < 4 || address.value % 4 != 0) return false;
    instruction = {.address = address, .length = 4};
    return MipsLowering(ByteReader(bytes, "instruction", order_).u32(), instruction).lower();
  }

  std::string text(Bytes bytes, Address address) const override {
    static const Disassembler big("mips", "mips32r5", "");
    static const Disassembler little("mipsel", "mips32r5", "");
    return with_register_names((order_ == std::endian::big ? big : little).text(bytes, address));
  }

 private:
  std::endian order_;
};

}  // namespace

const Decoder& mips_decoder(std::endian order) {
  static const MipsDecoder big(std::endian::big);
  static const MipsDecoder little(std::endian::little);
  return order == std::endian::big ? big : little;
}

}  // namespace rea::native
