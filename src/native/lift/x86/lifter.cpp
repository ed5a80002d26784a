#include "native/lift/x86/lifter.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "native/lift/x86/lifting.h"

namespace rea::native::x86 {
namespace {

std::vector<RegisterInfo> register_file(Width mode) {
  std::vector<RegisterInfo> registers;
  for (uint8_t number = 0; number < 16; ++number) {
    const ZydisRegister reg = ZydisRegisterEncode(mode == 64 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32, number);
    registers.push_back({ZydisRegisterGetString(reg), mode});
  }
  registers.insert(registers.end(), {{"cf", 1},
                                     {"pf", 1},
                                     {"zf", 1},
                                     {"sf", 1},
                                     {"of", 1},
                                     {"df", 1},
                                     {"fs_base", mode},
                                     {"gs_base", mode},
                                     {"c0", 1},
                                     {"c2", 1},
                                     {"c3", 1},
                                     {"fcw", 16}});
  for (int depth = 0; depth < 8; ++depth) registers.push_back({fmt::format("st{}", depth), 80});
  for (int word = 0; registers.size() < register_count; ++word)
    registers.push_back({fmt::format("ymm{}.{}", word / 4, word % 4), 64});
  return registers;
}

// By ZydisMnemonic; empty where there is none.
const std::vector<Handler>& handler_table() {
  static const std::vector<Handler> table = [] {
    Handlers handlers;
    for (const auto add : {add_arithmetic, add_bit_operations, add_moves_and_control, add_vector_moves,
                           add_vector_integers, add_vector_floats, add_x87}) {
      add(handlers);
    }
    std::vector<Handler> by_mnemonic(ZYDIS_MNEMONIC_MAX_VALUE + 1);
    for (size_t mnemonic = 0; mnemonic < by_mnemonic.size(); ++mnemonic) {
      const std::string name = ZydisMnemonicGetString(static_cast<ZydisMnemonic>(mnemonic));
      auto found = handlers.find(name);
      if (found == handlers.end() && name.starts_with('v')) found = handlers.find(name.substr(1));
      if (found != handlers.end()) by_mnemonic[mnemonic] = found->second;
    }
    return by_mnemonic;
  }();
  return table;
}

bool is_x87(const ZydisDecodedInstruction& instruction) {
  return instruction.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && instruction.opcode >= 0xd8 && instruction.opcode <= 0xdf;
}

// Handlers are written for flat addresses, near transfers and the registers of the file. MMX and AVX-512 share
// their mnemonics with forms that are handled.
bool is_ordinary_form(const Lifting& x) {
  const ZydisDecodedInstruction& instruction = x.instruction;
  if (instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY && !x.is_vex()) return false;
  if (instruction.address_width == 16 || instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return false;
  // Intel and AMD read these two differently.
  const bool is_narrowed = x.has(ZYDIS_ATTRIB_HAS_OPERANDSIZE) && instruction.raw.rex.W == 0;
  if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && is_narrowed) return false;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_PAUSE && instruction.raw.rex.B != 0) return false;
  if (instruction.meta.category == ZYDIS_CATEGORY_STRINGOP) {
    return instruction.address_width == x.mode() && !x.has(ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS);
  }
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (x.has(ZYDIS_ATTRIB_HAS_LOCK) &&
      (mnemonic == ZYDIS_MNEMONIC_ADC || mnemonic == ZYDIS_MNEMONIC_SBB || mnemonic == ZYDIS_MNEMONIC_NEG)) {
    return false;
  }
  return std::ranges::all_of(x.operands().first(instruction.operand_count_visible),
                             [&](const ZydisDecodedOperand& operand) {
                               return operand.type != ZYDIS_OPERAND_TYPE_REGISTER || is_x87(instruction) ||
                                      !registers_of(operand.reg.value).empty();
                             });
}

void lift_as_intrinsic(Lifting& x) {
  std::set<size_t> read;
  std::set<size_t> written;
  const auto add = [](std::set<size_t>& set, ZydisRegister reg) {
    std::ranges::copy(registers_of(reg), std::inserter(set, set.end()));
  };
  for (const ZydisDecodedOperand& operand : x.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      add(read, operand.mem.base);
      add(read, operand.mem.index);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      // One that is written may keep some of its bits, so it is an input too.
      add(read, operand.reg.value);
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) add(written, operand.reg.value);
    }
  }
  // These load state that their operands do not name.
  const std::string name = ZydisMnemonicGetString(x.instruction.mnemonic);
  const bool restores = name.contains("xrstor");
  for (size_t reg = c0; reg < (restores ? register_count : is_x87(x.instruction) ? first_vector : c0); ++reg) {
    read.insert(reg);
    written.insert(reg);
  }
  std::vector<Term> inputs(read.size());
  std::ranges::transform(read, inputs.begin(), [&](size_t reg) { return x.get(reg); });
  x.intrinsic(name, inputs, std::vector(written.begin(), written.end()));
  const bool transfers = std::ranges::any_of(x.operands(), [](const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_IP;
  });
  if (transfers) leave(Op::jump, x.unspecified(x.mode()));
}

class X86Lifter final : public Lifter {
 public:
  explicit X86Lifter(Width mode) : registers_(register_file(mode)) {
    ZydisDecoderInit(&decoder_, mode == 64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     mode == 64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  }

  RegisterFile registers() const override { return registers_; }

  size_t lift(Bytes bytes, Address address, Code& code, LiftState& /*state*/) const override {
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder_, bytes.data(), bytes.size(), &instruction, operands.data())))
      return 0;
    Lifting x(code, registers_, address, instruction, operands.data());
    const Handler& handler = handler_table()[instruction.mnemonic];
    const bool is_string_operation = instruction.meta.category == ZYDIS_CATEGORY_STRINGOP;
    if (!is_ordinary_form(x) || (!handler && !is_string_operation)) {
      lift_as_intrinsic(x);
    } else if (is_string_operation) {
      lift_string_operation(x);
    } else {
      handler(x);
    }
    return instruction.length;
  }

 private:
  std::vector<RegisterInfo> registers_;
  ZydisDecoder decoder_{};
};

}  // namespace

const Lifter& lifter(Width mode) {
  static const X86Lifter for_32_bits(32);
  static const X86Lifter for_64_bits(64);
  return mode == 64 ? for_64_bits : for_32_bits;
}

}  // namespace rea::native::x86
