// Field and opcode names are those of the RISC-V Instruction Set Manual, volume I.

#include "native/arch/riscv.h"

#include "native/arch/disassembler.h"
#include "native/arch/lowering.h"
#include "native/arch/riscv_compressed.h"

namespace rea::native {
namespace {

enum : Register { ra = 1, sp, gp, t0 = 5, t1, t2, s0, s1, a0, a7 = 17, s2, s11 = 27, t3, t6 = 31 };

class RiscVLowering : Lowering {
 public:
  RiscVLowering(uint32_t word, Instruction& out, uint8_t register_size)
      : Lowering(word, out, register_size), is_64_(register_size == 8) {}

  bool lower() {
    switch (bits(6, 0)) {
      case 0x03:
        address(rs1(), signed_bits(31, 20));
        return load(rd(), 1U << bits(13, 12), !bit(14)) && funct3() != 7 && (is_64_ || bits(13, 12) != 3);
      case 0x07:
        address(rs1(), signed_bits(31, 20));
        return access(Access::read, 1U << bits(13, 12));
      case 0x23:
      case 0x27:
        address(rs1(), signed_bits(31, 25) * 32 + bits(11, 7));
        return bit(2) ? access(Access::write, 1U << bits(13, 12)) : store(rs2(), 1U << bits(13, 12)) && !bit(14);
      case 0x13:
      case 0x1b:
        return immediate_arithmetic() && (is_64_ || !bit(3));
      case 0x33:
      case 0x3b:
        return register_arithmetic() && (is_64_ || !bit(3));
      case 0x17:
        out_.immediate = static_cast<int64_t>(out_.address.value + signed_bits(31, 12) * 4096);
        return write(rd(), Operation::anchor);
      case 0x37:
        return with_immediate(Operation::upper, rd(), no_register, signed_bits(31, 12) * 4096);
      case 0x2f:
        address(rs1(), 0);
        return access(bits(31, 27) == 2 ? Access::read : Access::write, bit(12) ? 8 : 4) && compute(rd(), rs2());
      case 0x53:
        return floating();
      case 0x63:
        out_.compares = funct3() >= 6 && rs1() != no_register && rs2() != no_register;
        if (out_.compares) out_.condition = bit(12) ? Condition::above_or_equal : Condition::below;
        return branch(rs1(), rs2(),
                      sign_extended(part(31, 31, 12) | part(7, 7, 11) | part(30, 25, 5) | part(11, 8, 1), 13)) &&
               bits(14, 13) != 1;
      case 0x67:
        return jump_through(rd(), rs1(), signed_bits(31, 20)) && funct3() == 0;
      case 0x6f:
        out_.is_unusual = rd() != no_register && jump_or_call(rd()) != Control::call;
        return jump_and_link(
            rd(), sign_extended(part(31, 31, 20) | part(19, 12, 12) | part(20, 20, 11) | part(30, 21, 1), 21));
      case 0x73:
        return system();
      case 0x57:  // vector
        return funct3() != 7 && (bits(31, 26) != 0x10 || funct3() != 2) ? true : write(rd());
      default:
        return bits(6, 0) == 0x0f || matches(0x73, 0x43);  // fences and fused multiplications
    }
  }

 private:
  Register register_at(unsigned low) const {
    return bits(low + 4, low) == 0 ? no_register : static_cast<Register>(bits(low + 4, low));
  }
  Register rd() const { return register_at(7); }
  Register rs1() const { return register_at(15); }
  Register rs2() const { return register_at(20); }
  uint32_t funct3() const { return bits(14, 12); }
  // One bit or field of an immediate, moved to its place.
  uint32_t part(unsigned high, unsigned low, unsigned place) const { return bits(high, low) << place; }

  // ra and t0 are the link registers.
  static Control jump_or_call(Register link) { return link == ra || link == t0 ? Control::call : Control::jump; }

  // What is called through t0 is the routine that saves a function's registers for it.
  void set_link(Register link) {
    out_.writes = only(link);
    if (link == t0) out_.operation = Operation::push;
  }

  bool jump_and_link(Register link, int64_t distance) {
    set_link(link);
    return transfer(jump_or_call(link), out_.address + distance);
  }

  bool jump_through(Register link, Register base, int64_t displacement) {
    set_link(link);
    if (base == no_register) return transfer(jump_or_call(link), {static_cast<uint64_t>(displacement)});
    if (displacement != 0 && link != t0) out_.operation = Operation::sum;
    out_.sum = {.displacement = displacement, .base = base};
    const bool returns = link == no_register && displacement == 0 && jump_or_call(base) == Control::call;
    return transfer_through(returns ? Control::return_ : jump_or_call(link), base);
  }

  bool branch(Register first, Register second, int64_t distance) {
    out_.source = read(first);
    out_.against = read(second);
    out_.writes = only(flags_register);
    return transfer(Control::branch, out_.address + distance);
  }

  bool immediate_arithmetic() {
    const int64_t immediate = signed_bits(31, 20);
    out_.is_padding = word() == 0x13;
    if (funct3() == 0) return add_immediate(rd(), rs1(), immediate, bit(3));
    if (funct3() == 1 && bits(31, 26) == 0) return add(rd(), no_register, rs1(), bits(25, 20));
    if (funct3() == 5 && bits(31, 26) == 0) return with_immediate(Operation::shift_right, rd(), rs1(), immediate);
    return with_immediate(funct3() == 7 && immediate >= 0 ? Operation::mask : Operation::other, rd(), rs1(), immediate);
  }

  // To add zero is to copy, unless that completes an address in place.
  bool add_immediate(Register destination, Register source, int64_t immediate, bool is_word) {
    if (immediate == 0 && is_word) return extend(destination, source, 4, true);
    return immediate == 0 && destination != source ? copy(destination, source) : offset(destination, source, immediate);
  }

  bool register_arithmetic() {
    if (bits(31, 25) == 0 && funct3() == 0) return add(rd(), rs1(), rs2());
    const bool shifts_and_adds = bits(31, 25) == 0x10 && !bit(12);
    if (shifts_and_adds) return add(rd(), rs2(), rs1(), bits(14, 13));
    return compute(rd(), rs1(), rs2()) && !bit(31);
  }

  bool floating() {
    const uint32_t funct5 = bits(31, 27);
    if (funct5 == 0x1a || funct5 == 0x1e) read(rs1());
    return funct5 == 0x14 || funct5 == 0x18 || funct5 == 0x1c ? write(rd()) : true;
  }

  bool system() {
    const bool is_illegal = word() == 0xc0001073;
    if (word() == 0x00100073 || is_illegal) return trap();
    if (word() == 0x73) return write(a0);
    if (word() == 0x30200073 || word() == 0x10200073) return transfer_through(Control::return_, no_register);
    return compute(rd(), bit(14) ? no_register : rs1());
  }

  bool is_64_;
};

class RiscVDecoder final : public Decoder {
 public:
  explicit RiscVDecoder(uint8_t register_size)
      : Decoder(
            {.instruction_alignment = 2,
             .stack_pointer = sp,
             .frame_pointer = s0,
             .first_argument = a0,
             .result = a0,
             .preserved = only(ra) | register_range(s0, s1) | register_range(s2, s11),
             .undefined_at_entry = register_range(t1, s1) | register_range(s2, t6),
             .clobbered_by_calls = only(ra) | register_range(t0, t2) | register_range(a0, a7) | register_range(t3, t6),
             .function_alignment = 2,
             .builds_addresses = true,
             .global_pointer = gp}),
        register_size_(register_size) {}

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    const uint8_t length = !bytes.empty() && (bytes[0] & 3) == 3 ? 4 : 2;
    if (bytes.size() < length || address.value % 2 != 0) return false;
    instruction = {.address = address, .length = length};
    const auto word = static_cast<uint32_t>(ByteReader(bytes, "instruction").word(length));
    if (word == 0) {
      instruction.control = Control::trap;
      return instruction.is_padding = true;
    }
    return RiscVLowering(length == 2 ? riscv_expanded(word, register_size_ == 8) : word, instruction, register_size_)
        .lower();
  }

  // auipc and jalr are one far call or jump.
  void continue_from(const Instruction& previous, Instruction& instruction) const override {
    if (previous.operation != Operation::anchor || !instruction.is_indirect ||
        instruction.source != previous.destination)
      return;
    instruction.target = {truncated(previous.immediate + instruction.sum.displacement, register_size_)};
    instruction.is_indirect = false;
    if (instruction.operation == Operation::sum) instruction.operation = Operation::other;
    instruction.sum = {};
  }

  std::string text(Bytes bytes, Address address) const override {
    constexpr const char* features = "+m,+a,+f,+d,+c,+v,+zicsr,+zifencei,+zba,+zbb,+zbc,+zbs";
    static const Disassembler narrow("riscv32", "", features);
    static const Disassembler wide("riscv64", "", features);
    return (register_size_ == 8 ? wide : narrow).text(bytes, address);
  }

 private:
  uint8_t register_size_;
};

}  // namespace

const Decoder& riscv_decoder(size_t register_size) {
  static const RiscVDecoder narrow(4);
  static const RiscVDecoder wide(8);
  return register_size == 8 ? wide : narrow;
}

}  // namespace rea::native
