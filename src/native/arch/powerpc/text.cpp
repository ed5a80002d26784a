// LLVM writes a condition as the number of a bit, and every offset in decimal. Those are written here.

#include <fmt/core.h>

#include <array>

#include "native/arch/disassembler.h"
#include "native/arch/powerpc/decoder.h"
#include "native/arch/powerpc/encoding.h"

namespace rea::native::powerpc {
namespace {

// Of one that either tests a condition or counts down.
std::string branch_text(Word word, Address address) {
  constexpr std::array if_set{"lt", "gt", "eq", "so"}, if_clear{"ge", "le", "ne", "ns"};
  std::string text = "b", operands;
  if (word.tests_condition()) {
    text += (word.is_taken_if_set() ? if_set : if_clear).at(word.ra() % 4);
    if (word.ra() >= 4) operands = fmt::format(" cr{}", word.ra() / 4);
  } else {
    text += word.bit(22) ? "dz" : "dnz";
  }
  if (word.opcode() == branch_group) text += word.extended_opcode() == bclr ? "lr" : "ctr";
  if (word.links()) text += 'l';
  if (word.opcode() == bc) operands += (operands.empty() ? " " : ", ") + hex(word.target(address));
  return text + operands;
}

// The immediate is the last operand, alone or before its base.
std::string with_hex_immediate(std::string text, Word word) {
  const bool is_unsigned =
      word.opcode() == cmpli || word.opcode() == addis || (word.opcode() >= ori && word.opcode() <= andis);
  const int64_t number = is_unsigned ? word.ui() : word.si();
  const size_t start = text.rfind(' ') + 1;
  return start == 0 ? text : text.replace(start, text.find('(', start) - start, fmt::format("{:#x}", number));
}

}  // namespace

std::string text(Bytes bytes, Address address) {
  const Word word = word_at(bytes);
  const uint32_t opcode = word.opcode();
  const bool is_branch =
      opcode == bc || (opcode == branch_group && (word.extended_opcode() == bclr || word.extended_opcode() == bcctr));
  if (is_branch && word.tests_condition() != word.counts_down()) return branch_text(word, address);
  if (opcode == b) return fmt::format("b{} {}", word.links() ? "l" : "", hex(word.target(address)));
  if (opcode == bc)
    return fmt::format("bc{} {}, {}, {}", word.links() ? "l" : "", word.rt(), word.ra(), hex(word.target(address)));
  static const Disassembler disassembler("powerpc", "", "");
  std::string text = disassembler.text(bytes, address);
  std::erase(text, '%');
  const bool has_immediate =
      (opcode >= mulli && opcode <= addis) || (opcode >= ori && opcode <= andis) || (opcode >= lwz && opcode <= stfdu);
  return has_immediate ? with_hex_immediate(std::move(text), word) : text;
}

}  // namespace rea::native::powerpc
