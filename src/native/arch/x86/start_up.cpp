#include "native/arch/x86/start_up.h"

#include <Zydis/Zydis.h>

#include <array>
#include <map>
#include <set>

#include "native/arch/x86/real_mode.h"

namespace rea::native {
namespace {

constexpr size_t most_instructions = 400;

// One way through the code, and the segments that it holds. They all derive from CS or from a fixup.
struct Path {
  Address at;
  std::map<ZydisRegister, uint16_t> registers;
  std::vector<std::optional<uint16_t>> stack;
};

class Walk {
 public:
  Walk(const Image& image, const Segments& segments)
      : image_(image), segments_(segments), decoder_(real_mode_decoder(image, segments)) {
    ZydisDecoderInit(&operand_decoder_, ZYDIS_MACHINE_MODE_REAL_16, ZYDIS_STACK_WIDTH_16);
  }

  StartUp from(Address entry) {
    pending_.push_back({entry});
    while (!pending_.empty() && seen_.size() < most_instructions) {
      Path path = std::move(pending_.back());
      pending_.pop_back();
      if (seen_.insert(path.at).second) step(std::move(path));
    }
    return found_;
  }

 private:
  void step(Path path) {
    const Bytes bytes = image_.bytes_at(path.at);
    Instruction instruction;
    if (!decoder_->decode(bytes, path.at, instruction) || instruction.is_unusual) {
      has_gone_astray_ = true;
      return;
    }
    if (as_text(bytes).starts_with("\xcd\x21") && dos_function_called_at(image_, path.at))
      found_.calls_dos |= !has_gone_astray_;
    track(path, instruction, bytes);
    const auto go_on = [&](Address to) { pending_.emplace_back(path).at = to; };
    const Control control = instruction.control;
    // The last is followed first: a callee before what comes after it, and a branch only later.
    if (control == Control::branch) go_on(instruction.target);
    if (control == Control::next || control == Control::branch || control == Control::call) go_on(instruction.end());
    if ((control == Control::call || control == Control::jump) && !instruction.is_indirect) go_on(instruction.target);
  }

  void track(Path& path, const Instruction& instruction, Bytes bytes) {
    ZydisDecodedInstruction raw;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&operand_decoder_, bytes.data(), bytes.size(), &raw, operands.data())))
      return;
    const auto result = result_of(path, instruction, raw.mnemonic, operands[0], operands[1]);
    for (const ZydisDecodedOperand& operand : std::span(operands).first(raw.operand_count)) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !(operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) continue;
      path.registers.erase(operand.reg.value);
      path.registers.erase(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_REAL_16, operand.reg.value));
    }
    if (!result || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return;
    path.registers[operands[0].reg.value] = *result;
    const Address segment{*result * paragraph};
    const bool is_own = segment >= segments_.starts.front() && !image_.bytes_at(std::max(segment, image_.base)).empty();
    if (operands[0].reg.value == ZYDIS_REGISTER_DS && is_own && !found_.data_segment) found_.data_segment = segment;
  }

  std::optional<uint16_t> result_of(Path& path, const Instruction& instruction, ZydisMnemonic mnemonic,
                                    const ZydisDecodedOperand& first, const ZydisDecodedOperand& second) const {
    const auto held_by = [&](const ZydisDecodedOperand& operand) -> std::optional<uint16_t> {
      if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && segments_.fixup_in({path.at, instruction.end()}))
        return operand.imm.value.u;
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return std::nullopt;
      if (operand.reg.value == ZYDIS_REGISTER_CS) return segments_.holding(path.at).value / paragraph;
      const auto known = path.registers.find(operand.reg.value);
      return known != path.registers.end() ? std::optional(known->second) : std::nullopt;
    };
    if (mnemonic == ZYDIS_MNEMONIC_MOV) return held_by(second);
    if (mnemonic == ZYDIS_MNEMONIC_ADD && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && held_by(first))
      return *held_by(first) + second.imm.value.u;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) path.stack.push_back(held_by(first));
    if (mnemonic != ZYDIS_MNEMONIC_POP || path.stack.empty()) return std::nullopt;
    const std::optional<uint16_t> top = path.stack.back();
    path.stack.pop_back();
    return top;
  }

  const Image& image_;
  const Segments& segments_;
  std::shared_ptr<const Decoder> decoder_;
  ZydisDecoder operand_decoder_;
  std::vector<Path> pending_;
  std::set<Address> seen_;
  bool has_gone_astray_ = false;
  StartUp found_;
};

}  // namespace

StartUp follow_start_up(const Image& image, const Segments& segments, Address entry) {
  return Walk(image, segments).from(entry);
}

}  // namespace rea::native
