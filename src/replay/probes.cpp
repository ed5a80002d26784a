#include "replay/probes.h"

#include <algorithm>

namespace rea::replay {
namespace {

using native::ir::Code;
using native::ir::Node;
using native::ir::Op;

std::optional<Probe::Operand> plain_operand(const Code& code, const Node& node) {
  if (node.op == Op::extract && node.immediate == 0) return plain_operand(code, code[code.operands(node)[0]]);
  if (node.op == Op::get) return Probe::Operand{node.immediate};
  return node.op == Op::constant ? std::optional(Probe::Operand{.constant = node.immediate}) : std::nullopt;
}

}  // namespace

void add_probes(const Code& instruction, uint64_t address, std::vector<Probe>& probes) {
  const auto first = static_cast<ptrdiff_t>(probes.size());
  for (const Node& node : instruction.nodes()) {
    // With no flags, equality is often tested as an exclusive or.
    if ((node.op < Op::eq || node.op > Op::sle) && node.op != Op::bit_xor) continue;
    const Node& compared = instruction[instruction.operands(node)[0]];
    const bool is_carry = node.op == Op::ult && compared.op == Op::add;
    const auto operands = instruction.operands(is_carry ? compared : node);
    const auto left = plain_operand(instruction, instruction[operands[0]]),
               right = plain_operand(instruction, instruction[operands[1]]);
    if (!left || !right || compared.width < 32) continue;
    const Probe probe{address, *left, *right, compared.width / 8U, is_carry};
    if (std::find(probes.begin() + first, probes.end(), probe) == probes.end()) probes.push_back(probe);
  }
}

}  // namespace rea::replay
