#include "native/arch/x86/real_mode.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>

#include "native/arch/x86/decoder.h"
#include "native/load/damage.h"

namespace rea::native {
namespace {

constexpr uint8_t interrupt_opcode = 0xcd;

// Borland's and Microsoft's linkers turn each floating-point instruction into an interrupt, which emulates it. This
// gives back the instruction, at the same length.
class Unemulated {
 public:
  explicit Unemulated(Bytes bytes) : bytes_(clipped(bytes, 0, copy_.size())) {
    constexpr uint8_t first = 0x34, with_segment = 0x3c, wait = 0x3d, first_opcode = 0xd8;
    constexpr std::array<uint8_t, 4> prefixes{0x3e, 0x36, 0x2e, 0x26};  // DS, SS, CS and ES
    if (bytes.size() < 3 || bytes[0] != interrupt_opcode || bytes[1] < first || bytes[1] > wait) return;
    std::ranges::copy(bytes_, copy_.begin());
    if (bytes[1] == with_segment) {
      copy_[0] = copy_[1] = prefixes[bytes[2] >> 6];
      copy_[2] = first_opcode | (bytes[2] & 7);
    } else {
      // A prefix that changes nothing here takes up the spare byte.
      copy_[0] = 0xf3;
      copy_[1] = bytes[1] == wait ? 0x9b : first_opcode + (bytes[1] - first);
    }
    bytes_ = {copy_.data(), bytes_.size()};
  }
  Unemulated(const Unemulated&) = delete;

  Bytes bytes() const { return bytes_; }

 private:
  std::array<uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> copy_{};
  Bytes bytes_;
};

// Ports, segments and far transfers are everyday things here. What text reads as is not.
bool is_unusual(const ZydisDecodedInstruction& raw) {
  constexpr ZydisInstructionAttributes rare_prefixes =
      ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS | ZYDIS_ATTRIB_HAS_LOCK;
  constexpr std::array rare{ZYDIS_MNEMONIC_ARPL, ZYDIS_MNEMONIC_BOUND, ZYDIS_MNEMONIC_INT1,
                            ZYDIS_MNEMONIC_SALC, ZYDIS_MNEMONIC_AAS,   ZYDIS_MNEMONIC_AAA};
  const bool is_period = raw.meta.isa_ext == ZYDIS_ISA_EXT_BASE || raw.meta.isa_ext == ZYDIS_ISA_EXT_X87;
  const bool is_port_string =
      raw.meta.category == ZYDIS_CATEGORY_IOSTRINGOP && !(raw.attributes & ZYDIS_ATTRIB_HAS_REP);
  return !is_period || is_port_string || (raw.attributes & rare_prefixes) != 0 ||
         std::ranges::count(rare, raw.mnemonic) != 0;
}

// The register whose low byte the instruction widens, by clearing the high one or by `cbw`.
std::optional<Register> widened_by(const ZydisDecodedInstruction& raw, std::span<const ZydisDecodedOperand> operands) {
  if (raw.mnemonic == ZYDIS_MNEMONIC_CBW) return 0;
  if (operands.size() != 2 || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return std::nullopt;
  const ZydisRegister high = operands[0].reg.value;
  const bool clears = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                          ? raw.mnemonic == ZYDIS_MNEMONIC_MOV && operands[1].imm.value.u == 0
                          : (raw.mnemonic == ZYDIS_MNEMONIC_XOR || raw.mnemonic == ZYDIS_MNEMONIC_SUB) &&
                                operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[1].reg.value == high;
  if (!clears || high < ZYDIS_REGISTER_AH || high > ZYDIS_REGISTER_BH) return std::nullopt;
  return high - ZYDIS_REGISTER_AH;
}

// Compilers for small machines count, double and move in the shortest way.
void lower_short_forms(const ZydisDecodedInstruction& raw, std::span<const ZydisDecodedOperand> operands,
                       Instruction& out) {
  const auto word_register = [&](size_t index) {
    const bool is_one = index < operands.size() && operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        ZydisRegisterGetClass(operands[index].reg.value) == ZYDIS_REGCLASS_GPR16;
    return is_one ? static_cast<Register>(operands[index].reg.value - ZYDIS_REGISTER_AX) : no_register;
  };
  const Register first = word_register(0), second = word_register(1);
  const Convention& convention = x86_16_decoder().convention();
  const auto become_sum = [&](const Sum& sum) {
    out.operation = Operation::sum;
    out.destination = first;
    out.sum = sum;
  };
  if (first == convention.stack_pointer && raw.mnemonic == ZYDIS_MNEMONIC_INC) become_sum({1, first});
  if (first == convention.stack_pointer && raw.mnemonic == ZYDIS_MNEMONIC_DEC) become_sum({-1, first});
  if (first != no_register && first == second && raw.mnemonic == ZYDIS_MNEMONIC_ADD)
    become_sum({.index = first, .shift = 1});
  if (first != no_register && second != no_register && raw.mnemonic == ZYDIS_MNEMONIC_XCHG) {
    out.operation = Operation::move;
    std::tie(out.source, out.destination) = std::minmax(first, second);
  }
  if (const auto widened = widened_by(raw, operands)) {
    out.operation = Operation::move;
    out.source = out.destination = *widened;
    out.width = 2;
    out.input_size = 1;
  }
  if (raw.mnemonic == ZYDIS_MNEMONIC_ENTER) {
    out.operation = Operation::push;
    out.source = convention.frame_pointer;
    out.stack_growth = static_cast<int32_t>(2 + operands[0].imm.value.u);
    out.writes = only(convention.frame_pointer);
    out.has_immediate = false;
  }
  if (raw.mnemonic == ZYDIS_MNEMONIC_PUSHA) out.stack_growth = 16;
  if (raw.mnemonic == ZYDIS_MNEMONIC_POPA) out.stack_growth = -16;
  // Interrupts and ports read flags too, but none that a caller would have computed.
  const bool tests_flags = out.control == Control::branch || raw.meta.category == ZYDIS_CATEGORY_BINARY;
  if (!tests_flags) out.reads &= ~only(flags_register);
  // It waits for an interrupt.
  if (raw.mnemonic == ZYDIS_MNEMONIC_HLT) out.control = Control::next;
}

class RealModeDecoder final : public Decoder {
 public:
  RealModeDecoder(Image image, Segments segments)
      : Decoder(x86_16_decoder().convention()), image_(std::move(image)), segments_(std::move(segments)) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_REAL_16, ZYDIS_STACK_WIDTH_16);
  }

  bool decode(Bytes bytes, Address address, Instruction& out) const override {
    const Unemulated code(bytes);
    ZydisDecodedInstruction raw;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
    if (!x86_16_decoder().decode(code.bytes(), address, out) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder_, code.bytes().data(), out.length, &raw, all.data()))) {
      return false;
    }
    const std::span operands(all.data(), raw.operand_count_visible);
    out.is_unusual = is_unusual(raw) || (bytes[0] == 0 && bytes[1] == 0);
    lower_short_forms(raw, operands, out);
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) place_memory(raw, operand, out);
    }
    if (raw.mnemonic == ZYDIS_MNEMONIC_INT) {
      out.control = ends_program(address, bytes[1]) ? Control::trap : Control::next;
    } else if (out.control == Control::next) {
      out.target = named_by_immediate(raw, out).value_or(Address{});
    } else if (!operands.empty()) {
      place_target(raw, operands[0], out);
    }
    return true;
  }

  std::string text(Bytes bytes, Address address) const override {
    std::string text = x86_16_decoder().text(Unemulated(bytes).bytes(), address);
    Instruction instruction;
    const bool transfers = decode(bytes, address, instruction) && instruction.control >= Control::call &&
                           instruction.control <= Control::branch;
    return transfers && !instruction.is_indirect ? text.substr(0, text.rfind(' ') + 1) + hex(instruction.target) : text;
  }

  const Segments& segments() const { return segments_; }

 private:
  bool ends_program(Address address, uint8_t interrupt) const {
    constexpr uint8_t terminate = 0x20, dos = 0x21, stay_resident = 0x27, exit = 0x4c, exit_resident = 0x31;
    const auto function = interrupt == dos ? dos_function_called_at(image_, address) : std::nullopt;
    return interrupt == terminate || interrupt == stay_resident || function == exit || function == exit_resident;
  }

  void place_target(const ZydisDecodedInstruction& raw, const ZydisDecodedOperand& operand, Instruction& out) const {
    if (operand.type == ZYDIS_OPERAND_TYPE_POINTER) {
      out.is_indirect = false;
      out.target = {operand.ptr.segment * paragraph + operand.ptr.offset};
    } else if (raw.raw.imm[0].is_relative) {
      out.target = segments_.near_target(out.end(), raw.raw.imm[0].value.s);
    } else if (out.control == Control::jump && raw.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR) {
      out.target = segments_.holding(out.address);
    }
  }

  // A linker leaves an offset at its full 16 bits, and few structures are large enough to need them.
  void place_memory(const ZydisDecodedInstruction& raw, const ZydisDecodedOperand& operand, Instruction& out) const {
    const ZydisDecodedOperandMem& memory = operand.mem;
    if (memory.base == ZYDIS_REGISTER_BP && memory.segment == ZYDIS_REGISTER_SS) return;
    std::optional<Address> segment;
    if (memory.segment == ZYDIS_REGISTER_CS) segment = segments_.holding(out.address);
    if (memory.segment == ZYDIS_REGISTER_DS) segment = image_.got;
    const bool is_absolute = out.sum.base == no_register && out.sum.index == no_register;
    out.sum.is_address = segment && is_absolute;
    if (segment && raw.raw.disp.size == 16) {
      out.sum.displacement = static_cast<int64_t>(segment->value + truncated(memory.disp.value, 2));
    } else if (!segment) {
      out.access = Access::none;
      out.operation = Operation::other;
      out.compares = false;
    }
  }

  std::optional<Address> named_by_immediate(const ZydisDecodedInstruction& raw, const Instruction& out) const {
    // The two halves of a far pointer are set by neighbouring instructions.
    constexpr uint64_t reach = 6;
    const bool passes_on = raw.mnemonic == ZYDIS_MNEMONIC_MOV || raw.mnemonic == ZYDIS_MNEMONIC_PUSH;
    if (!passes_on || raw.raw.imm[0].size != 16) return std::nullopt;
    const auto number = static_cast<uint16_t>(out.immediate);
    if (segments_.fixup_in({out.address, out.end()})) return Address{number * paragraph};
    for (const AddressRange beside : {AddressRange{out.address - 2, out.address}, {out.end(), out.end() + reach}}) {
      const auto fixup = segments_.fixup_in(beside);
      const Address far{fixup ? image_.read_at(*fixup, "segment").u16() * paragraph + number : 0};
      if (fixup && starts_text_or_function(image_, far)) return far;
    }
    return near_pointer_target(image_, segments_.holding(out.address), number);
  }

  Image image_;
  Segments segments_;
  ZydisDecoder decoder_;
};

}  // namespace

std::shared_ptr<const Decoder> real_mode_decoder(const Image& image, Segments segments) {
  return std::make_shared<RealModeDecoder>(image, std::move(segments));
}

const Segments& segments_of(const Image& image) {
  return dynamic_cast<const RealModeDecoder&>(*decoder_for(image)).segments();
}

std::optional<uint8_t> dos_function_called_at(const Image& image, Address interrupt) {
  constexpr uint8_t set_ah = 0xb4, set_ax = 0xb8, set_al = 0xb0, load_al = 0xa0, load_byte = 0x8a, set_dx = 0xba;
  const auto before = [&](uint64_t distance) {
    const Bytes bytes = image.bytes_at(interrupt - distance);
    return bytes.empty() ? uint8_t{0} : bytes[0];
  };
  if (before(3) == set_ax || before(2) == set_ah) return before(1);
  // An argument may be set in between.
  if (before(4) == set_ah && before(2) == set_al) return before(3);
  if (before(5) == set_ah && (before(3) == load_al || before(3) == load_byte || before(3) == set_dx)) return before(4);
  return std::nullopt;
}

}  // namespace rea::native
