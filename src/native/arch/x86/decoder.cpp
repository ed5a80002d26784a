#include "native/arch/x86/decoder.h"

#include <Zydis/Zydis.h>

#include <array>

#include "native/arch/x86/memo.h"

namespace rea::native {
namespace {

enum : Register { ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15 };

template <class... Registers>
constexpr RegisterSet set_of(Registers... registers) {
  return (only(registers) | ...);
}

constexpr auto register_numbers = [] {
  std::array<Register, ZYDIS_REGISTER_MAX_VALUE + 1> numbers{};
  numbers.fill(no_register);
  for (Register reg = ax; reg <= r15; ++reg) {
    numbers[ZYDIS_REGISTER_AX + reg] = numbers[ZYDIS_REGISTER_EAX + reg] = numbers[ZYDIS_REGISTER_RAX + reg] = reg;
    // The four high bytes, AH to BH, come between BL and SPL.
    numbers[ZYDIS_REGISTER_AL + reg + (reg < sp ? 0 : 4)] = reg;
    if (reg < sp) numbers[ZYDIS_REGISTER_AH + reg] = reg;
  }
  numbers[ZYDIS_REGISTER_FLAGS] = numbers[ZYDIS_REGISTER_EFLAGS] = numbers[ZYDIS_REGISTER_RFLAGS] = flags_register;
  return numbers;
}();

Condition condition_of(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_JNBE:
      return Condition::above;
    case ZYDIS_MNEMONIC_JNB:
      return Condition::above_or_equal;
    case ZYDIS_MNEMONIC_JB:
      return Condition::below;
    case ZYDIS_MNEMONIC_JBE:
      return Condition::below_or_equal;
    default:
      return Condition::other;
  }
}

bool is_unusual(const ZydisDecodedInstruction& raw) {
  switch (raw.meta.category) {
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_DECIMAL:
    case ZYDIS_CATEGORY_SEGOP:
      return true;
    default:
      break;
  }
  switch (raw.mnemonic) {
    case ZYDIS_MNEMONIC_ARPL:
    case ZYDIS_MNEMONIC_BOUND:
    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INTO:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_SALC:
    case ZYDIS_MNEMONIC_STI:
    case ZYDIS_MNEMONIC_XLAT:
      return true;
    default:
      return raw.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  }
}

// Fills in one Instruction from Zydis's account of it.
class Lowering {
 public:
  Lowering(const ZydisDecodedInstruction& raw, Instruction& out) : raw_(raw), out_(out) {}

  // Decoding operands is half of the cost, and these common instructions need none.
  bool lower_without_operands() {
    if (raw_.raw.imm[0].is_relative) {
      lower_direct_transfer();
      return true;
    }
    switch (raw_.mnemonic) {
      case ZYDIS_MNEMONIC_NOP:
        out_.is_padding = true;
        return true;
      case ZYDIS_MNEMONIC_ENDBR32:
      case ZYDIS_MNEMONIC_ENDBR64:
        out_.is_marker = true;
        return true;
      case ZYDIS_MNEMONIC_INT3:
        out_.is_padding = true;
        [[fallthrough]];
      case ZYDIS_MNEMONIC_HLT:
      case ZYDIS_MNEMONIC_UD0:
      case ZYDIS_MNEMONIC_UD1:
      case ZYDIS_MNEMONIC_UD2:
        out_.control = Control::trap;
        return true;
      default:
        if (raw_.meta.category == ZYDIS_CATEGORY_RET) out_.control = Control::return_;
        return out_.control == Control::return_;
    }
  }

  void lower(std::span<const ZydisDecodedOperand> operands) {
    for (const ZydisDecodedOperand& operand : operands) note_effects(operand);
    // The direction flag is clear at every entry.
    if (raw_.meta.category == ZYDIS_CATEGORY_STRINGOP) out_.reads &= ~only(flags_register);
    if (operands.empty()) return;
    if (operands.size() >= 2) lower_arithmetic(operands[0], operands[1]);
    lower_stack_and_control(operands[0]);
  }

 private:
  uint8_t word_size() const { return raw_.stack_width / 8; }

  void lower_direct_transfer() {
    out_.target = {truncated(out_.end().value + raw_.raw.imm[0].value.u, word_size())};
    if (raw_.mnemonic == ZYDIS_MNEMONIC_JMP) {
      out_.control = Control::jump;
    } else if (raw_.mnemonic != ZYDIS_MNEMONIC_CALL) {
      out_.control = Control::branch;
      out_.condition = condition_of(raw_.mnemonic);
      if (raw_.cpu_flags != nullptr && raw_.cpu_flags->tested != 0) out_.reads = only(flags_register);
    } else if (out_.target == out_.end() && word_size() == 4) {
      // With the pop that follows, this is how 32-bit code reads the program counter.
      out_.operation = Operation::anchor;
      out_.immediate = static_cast<int64_t>(out_.target.value);
      out_.stack_growth = word_size();
    } else {
      out_.control = Control::call;
    }
  }

  void note_effects(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const RegisterSet reg = only(register_numbers[operand.reg.value]);
      if (operand.actions & ZYDIS_OPERAND_ACTION_READ) out_.reads |= reg;
      if (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) out_.writes |= reg;
    } else if (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
      return;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      note_memory(operand);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !out_.has_immediate) {
      out_.has_immediate = true;
      out_.immediate = operand.imm.value.s;
    }
  }

  void note_memory(const ZydisDecodedOperand& operand) {
    const auto& memory = operand.mem;
    Sum& sum = out_.sum;
    sum = {.displacement = memory.disp.value,
           .base = register_numbers[memory.base],
           .index = register_numbers[memory.index],
           .shift = static_cast<uint8_t>(memory.scale > 1 ? std::countr_zero(memory.scale) : 0)};
    out_.reads |= only(sum.base) | only(sum.index);
    // An offset into thread-local storage is no address in the image.
    if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) return;
    if (memory.base == ZYDIS_REGISTER_RIP) sum.displacement = static_cast<int64_t>(out_.end().value + sum.displacement);
    if (memory.type == ZYDIS_MEMOP_TYPE_MEM) {
      out_.access = operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? Access::write : Access::read;
      out_.input_size = static_cast<uint8_t>(operand.size / 8);
    }
    const bool is_absolute = memory.base == ZYDIS_REGISTER_NONE && memory.index == ZYDIS_REGISTER_NONE;
    sum.is_address = memory.base == ZYDIS_REGISTER_RIP || (is_absolute && out_.access != Access::none);
  }

  // False for what cannot be followed: a vector register, a high byte, thread-local memory.
  bool take_input(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return out_.access != Access::none;
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (operand.reg.value >= ZYDIS_REGISTER_AH && operand.reg.value <= ZYDIS_REGISTER_BH) return false;
    out_.source = register_numbers[operand.reg.value];
    out_.input_size = static_cast<uint8_t>(operand.size / 8);
    return out_.source != no_register;
  }

  void become_sum(const Sum& sum) {
    out_.operation = Operation::sum;
    out_.sum = sum;
  }

  void lower_arithmetic(const ZydisDecodedOperand& first, const ZydisDecodedOperand& second) {
    const bool by_immediate = second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (by_immediate && (raw_.mnemonic == ZYDIS_MNEMONIC_CMP || raw_.mnemonic == ZYDIS_MNEMONIC_SUB)) {
      out_.compares = take_input(first);
    }
    if (first.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      if (raw_.mnemonic == ZYDIS_MNEMONIC_MOV && out_.access == Access::write && take_input(second)) {
        out_.operation = Operation::store;
      }
      return;
    }
    if (first.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
    const Register reg = register_numbers[first.reg.value];
    if (reg == no_register) return;
    out_.destination = reg;
    const bool on_itself = second.type == ZYDIS_OPERAND_TYPE_REGISTER && second.reg.value == first.reg.value;
    // A write to less than a word leaves the rest of the register as it was.
    if (first.size >= std::min<int>(32, raw_.stack_width) || raw_.mnemonic == ZYDIS_MNEMONIC_AND)
      lower_assignment(second, by_immediate, on_itself);
    // A caller of a variadic function passes a count in AL.
    if (raw_.mnemonic == ZYDIS_MNEMONIC_TEST && on_itself && first.reg.value == ZYDIS_REGISTER_AL) out_.reads = 0;
  }

  void lower_assignment(const ZydisDecodedOperand& input, bool by_immediate, bool on_itself) {
    const Register reg = out_.destination;
    switch (raw_.mnemonic) {
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CDQE:
        out_.sign_extends = true;
        [[fallthrough]];
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVZX:
        if (take_input(input)) out_.operation = Operation::move;
        // Assemblers pad 32-bit code with `mov esi, esi` and `lea esi, [esi]`.
        out_.is_padding = on_itself && out_.width == word_size() && reg == si;
        break;
      case ZYDIS_MNEMONIC_LEA:
        out_.operation = Operation::sum;
        out_.is_padding = out_.width == word_size() && out_.sum.base == reg && out_.sum.index == no_register &&
                          out_.sum.displacement == 0;
        break;
      case ZYDIS_MNEMONIC_ADD:
        if (by_immediate) {
          become_sum({.displacement = out_.immediate, .base = reg});
        } else if (take_input(input)) {
          out_.operation = Operation::add;
        }
        break;
      case ZYDIS_MNEMONIC_SHL:
        if (by_immediate) become_sum({.index = reg, .shift = static_cast<uint8_t>(out_.immediate & 63)});
        break;
      case ZYDIS_MNEMONIC_AND:
        if (by_immediate) out_.operation = Operation::mask;
        if (by_immediate) out_.source = reg;
        break;
      case ZYDIS_MNEMONIC_OR:
        if (by_immediate && out_.immediate == -1) out_.reads = 0;
        break;
      case ZYDIS_MNEMONIC_SBB:
        if (on_itself) out_.reads &= ~only(reg);
        break;
      case ZYDIS_MNEMONIC_SUB:
        if (by_immediate) become_sum({.displacement = -out_.immediate, .base = reg});
        [[fallthrough]];
      case ZYDIS_MNEMONIC_XOR:
        if (on_itself) out_.operation = Operation::move;
        if (on_itself) out_.reads = 0;
        break;
      default:
        break;
    }
    if (out_.is_padding) out_ = {.address = out_.address, .length = out_.length, .is_padding = true};
  }

  void lower_stack_and_control(const ZydisDecodedOperand& first) {
    switch (raw_.meta.category) {
      case ZYDIS_CATEGORY_PUSH:
        if (raw_.mnemonic == ZYDIS_MNEMONIC_PUSH && take_input(first)) out_.operation = Operation::push;
        out_.stack_growth = out_.width * (raw_.mnemonic == ZYDIS_MNEMONIC_PUSHAD ? 8 : 1);
        out_.writes &= ~only(sp);
        break;
      case ZYDIS_CATEGORY_POP:
        if (raw_.mnemonic == ZYDIS_MNEMONIC_POP && out_.destination != no_register) {
          out_.operation = Operation::move;
          out_.access = Access::read;
          out_.input_size = out_.width;
          out_.sum = {.base = sp};
        }
        out_.stack_growth = -out_.width * (raw_.mnemonic == ZYDIS_MNEMONIC_POPAD ? 8 : 1);
        out_.writes &= ~only(sp);
        break;
      case ZYDIS_CATEGORY_CALL:
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (raw_.mnemonic == ZYDIS_MNEMONIC_XABORT) break;
        out_.control = raw_.meta.category == ZYDIS_CATEGORY_CALL ? Control::call : Control::jump;
        out_.is_indirect = true;
        out_.writes = 0;
        take_input(first);
        break;
      case ZYDIS_CATEGORY_INTERRUPT:
        // Windows ends a process at once by interrupt 0x29.
        if (out_.immediate == 0x29) out_.control = Control::trap;
        [[fallthrough]];
      case ZYDIS_CATEGORY_SYSCALL:
        out_.writes = (out_.writes | only(ax)) & ~only(sp);
        break;
      default:
        if (raw_.mnemonic != ZYDIS_MNEMONIC_LEAVE) break;
        out_.destination = sp;
        become_sum({.displacement = word_size(), .base = bp});
    }
  }

  const ZydisDecodedInstruction& raw_;
  Instruction& out_;
};

// None for one that depends on its place in a way that the memo cannot follow.
std::optional<InstructionMemo::Layout> layout_of(const ZydisDecodedInstruction& raw, const Instruction& instruction) {
  const auto &immediate = raw.raw.imm[0], &second = raw.raw.imm[1];
  const auto& displacement = raw.raw.disp;
  const auto head = static_cast<uint8_t>(raw.length - ((displacement.size + immediate.size + second.size) / 8) -
                                         ((raw.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 ? 1 : 0));
  if (immediate.is_relative) return {{head, static_cast<uint8_t>(immediate.size / 8)}};
  if ((raw.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) return {{head, 0}};
  const bool ends_with_distance = instruction.sum.is_address && displacement.offset + 4 == raw.length;
  return ends_with_distance ? std::optional<InstructionMemo::Layout>({head, 4}) : std::nullopt;
}

class X86Decoder final : public Decoder {
 public:
  explicit X86Decoder(const Convention& convention) : Decoder(convention) {
    const uint8_t word_size = convention.return_address_size;
    if (word_size == 2) ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_REAL_16, ZYDIS_STACK_WIDTH_16);
    if (word_size == 4) ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    if (word_size == 8) ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
      ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
    }
  }

  bool decode(Bytes bytes, Address address, Instruction& instruction) const override {
    const uint8_t word_size = convention().return_address_size;
    InstructionMemo& memo = InstructionMemo::of_this_thread();
    if (memo.recall(bytes, address, word_size, instruction)) return true;
    ZydisDecodedInstruction raw;
    if (!decode_anew(bytes, address, raw, instruction)) return false;
    if (const auto layout = layout_of(raw, instruction)) memo.remember(bytes, word_size, *layout, instruction);
    return true;
  }

  std::string text(Bytes bytes, Address address) const override {
    ZydisDecodedInstruction raw;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    std::array<char, 256> text;
    const bool formatted =
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder_, bytes.data(), bytes.size(), &raw, operands.data())) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter_, &raw, operands.data(), raw.operand_count_visible,
                                                     text.data(), text.size(), address.value, nullptr));
    return formatted ? text.data() : "(bad)";
  }

 private:
  bool decode_anew(Bytes bytes, Address address, ZydisDecodedInstruction& raw, Instruction& instruction) const {
    ZydisDecoderContext context;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder_, &context, bytes.data(), bytes.size(), &raw))) {
      return false;
    }
    instruction = {.address = address,
                   .length = raw.length,
                   .width = static_cast<uint8_t>(raw.operand_width / 8),
                   // Two zero bytes are `add [eax], al`.
                   .is_unusual = is_unusual(raw) || (raw.length == 2 && bytes[0] == 0 && bytes[1] == 0)};
    Lowering lowering(raw, instruction);
    if (lowering.lower_without_operands()) return true;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder_, &context, &raw, operands.data(), raw.operand_count))) {
      return false;
    }
    lowering.lower({operands.data(), raw.operand_count});
    return true;
  }

  ZydisDecoder decoder_;
  ZydisFormatter formatter_;
};

}  // namespace

// A compiler's helpers take and spoil any register but the frame pointer.
const Decoder& x86_16_decoder() {
  static const X86Decoder decoder({.stack_pointer = sp,
                                   .frame_pointer = bp,
                                   .result = ax,
                                   .return_address_size = 2,
                                   .preserved = set_of(bp),
                                   .undefined_at_entry = set_of(bp, flags_register),
                                   .clobbered_by_calls = set_of(ax, cx, dx, bx, flags_register),
                                   .function_alignment = 1});
  return decoder;
}

const Decoder& x86_decoder() {
  static const X86Decoder decoder({.stack_pointer = sp,
                                   .frame_pointer = bp,
                                   .result = ax,
                                   .got_in_stubs = bx,
                                   .return_address_size = 4,
                                   .preserved = set_of(bx, bp, si, di),
                                   .undefined_at_entry = set_of(bx, bp, si, di, flags_register),
                                   .clobbered_by_calls = set_of(ax, cx, dx, flags_register),
                                   .reads_pc_by_call = true});
  return decoder;
}

const Decoder& x86_64_decoder() {
  static const X86Decoder decoder({.stack_pointer = sp,
                                   .frame_pointer = bp,
                                   .first_argument = di,
                                   .result = ax,
                                   .return_address_size = 8,
                                   .preserved = set_of(bx, bp, r12, r13, r14, r15),
                                   .undefined_at_entry = set_of(ax, bx, bp, r11, r12, r13, r14, r15, flags_register),
                                   .clobbered_by_calls = set_of(ax, cx, dx, si, di, r8, r9, r10, r11, flags_register)});
  return decoder;
}

const Decoder& windows_x86_64_decoder() {
  static const X86Decoder decoder(
      {.stack_pointer = sp,
       .frame_pointer = bp,
       .first_argument = cx,
       .result = ax,
       .return_address_size = 8,
       .preserved = set_of(bx, bp, si, di, r12, r13, r14, r15),
       .undefined_at_entry = set_of(ax, bx, bp, si, di, r11, r12, r13, r14, r15, flags_register),
       .clobbered_by_calls = set_of(ax, cx, dx, r8, r9, r10, r11, flags_register)});
  return decoder;
}

}  // namespace rea::native
