#include "native/discover/listing.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/lists.h"
#include "native/arch/decoder.h"
#include "native/discover/ranges.h"

namespace rea::native {
namespace {

class BlockFinder {
 public:
  BlockFinder(const FunctionFacts& function, const std::vector<Instruction>& instructions)
      : function_(function), instructions_(instructions) {}

  std::vector<BasicBlock> blocks() const {
    std::vector<Address> leaders{function_.entry};
    for (const Instruction& instruction : instructions_)
      std::ranges::copy(targets(instruction), std::back_inserter(leaders));
    std::ranges::sort(leaders);

    std::vector<BasicBlock> blocks;
    bool is_open = false;                  // the last block may take more instructions
    bool is_entered = false;               // control falls out of the last instruction
    const Instruction* delayed = nullptr;  // the transfer whose slot comes next
    for (const Instruction& instruction : instructions_) {
      const bool is_leader = std::ranges::binary_search(leaders, instruction.address);
      is_entered = is_entered && blocks.back().range.end == instruction.address;
      if (instruction.is_padding && !is_entered && !is_leader) continue;
      if (!is_open || !is_entered || is_leader) {
        if (is_entered) blocks.back().successors.push_back(instruction.address);
        blocks.push_back({.range = {instruction.address, instruction.address}});
      }
      BasicBlock& block = blocks.back();
      block.range.end = instruction.end();
      const Instruction& last = delayed != nullptr ? *delayed : instruction;
      delayed = instruction.delay_slot != DelaySlot::none ? &instruction : nullptr;
      is_entered = is_open = true;
      if (delayed != nullptr) continue;
      block.successors = targets(last);
      is_entered = falls_through(last) || (is_leader && &last != &instruction);
      is_open = block.successors.empty() && last.control <= Control::call;
    }
    for (BasicBlock& block : blocks) sort_unique(block.successors);
    return blocks;
  }

 private:
  std::span<const Flow> flows_of(const Instruction& instruction) const {
    const auto flows = std::ranges::equal_range(function_.flows, instruction.address, {}, &Flow::from);
    return {flows.begin(), flows.end()};
  }

  bool falls_through(const Instruction& instruction) const {
    const auto flows = flows_of(instruction);
    const auto leaves = [](const Flow& flow) {
      return flow.kind == FlowKind::no_return || flow.kind == FlowKind::switch_case;
    };
    if (instruction.control == Control::call) return std::ranges::none_of(flows, leaves);
    return instruction.falls_through();
  }

  // A jump over a lock prefix enters the middle of an instruction, and is shown as an edge to that instruction.
  std::vector<Address> targets(const Instruction& instruction) const {
    std::vector<Address> targets;
    const auto add = [&](Address target) {
      const auto after = std::ranges::upper_bound(instructions_, target, {}, &Instruction::address);
      if (after != instructions_.begin() && target < after[-1].end()) targets.push_back(after[-1].address);
    };
    const bool jumps = instruction.control == Control::jump || instruction.control == Control::branch;
    if (jumps && !instruction.is_indirect) add(instruction.target);
    for (const Flow& flow : flows_of(instruction)) {
      if (flow.kind == FlowKind::switch_case || flow.kind == FlowKind::landing_pad) add(flow.to);
    }
    return targets;
  }

  const FunctionFacts& function_;
  const std::vector<Instruction>& instructions_;
};

// Whether an operand of `size` bytes holds the value, which may be given as a negative number of any wider size.
bool holds(uint64_t operand, unsigned size, uint64_t value) {
  const uint64_t low = truncated(operand, size);
  return value == low || value == static_cast<uint64_t>(sign_extended(low, 8 * std::clamp(size, 1U, 8U)));
}

}  // namespace

std::vector<Instruction> decode_function(const Image& image, const Decoder& decoder, const FunctionFacts& function) {
  const Decoder& reader = function.is_thumb ? *decoder_for(image, true) : decoder;
  std::vector<Instruction> instructions;
  for (const AddressRange& range : function.ranges) {
    Instruction instruction;
    for (Address at = range.start; at < range.end;) {
      const bool decoded = reader.decode(image.bytes_at(at), at, instruction);
      if (decoded && !instructions.empty() && instructions.back().end() == at)
        reader.continue_from(instructions.back(), instruction);
      if (decoded) instructions.push_back(instruction);
      at = decoded ? instruction.end() : at + 1;
    }
  }
  return instructions;
}

std::optional<uint64_t> literal_of(const Image& image, const Instruction& instruction) {
  const Bytes bytes = instruction.is_literal ? image.bytes_at({truncated(instruction.sum.displacement, 4)}) : Bytes();
  const size_t size = instruction.input_size;
  if (bytes.size() < size || size > 8 || !std::has_single_bit(size)) return std::nullopt;
  return ByteReader(bytes, "literal", image.data_model.byte_order).word(size);
}

FunctionBody list_function(const Image& image, const FunctionFacts& function) {
  const Decoder* decoder = decoder_for(image, function.is_thumb);
  if (decoder == nullptr) return {};
  const std::vector<Instruction> instructions = decode_function(image, *decoder, function);
  FunctionBody body{.blocks = BlockFinder(function, instructions).blocks()};
  for (const Instruction& instruction : instructions) {
    const Address at = instruction.address;
    body.instructions.push_back({at, decoder->text_in_context(image.bytes_at(at), instruction)});
  }
  // A cold part usually lies before the entry.
  std::ranges::rotate(body.instructions,
                      std::ranges::lower_bound(body.instructions, function.entry, {}, &ListedInstruction::address));
  std::ranges::rotate(body.blocks, std::ranges::lower_bound(body.blocks, function.entry, {},
                                                            [](const BasicBlock& block) { return block.range.start; }));
  return body;
}

std::vector<ConstantUse> find_constant(const Image& image, const FunctionFacts& function, uint64_t value) {
  const Decoder* decoder = decoder_for(image, function.is_thumb);
  if (decoder == nullptr) return {};
  std::vector<ConstantUse> uses;
  std::array<uint64_t, no_register + 1> built{};
  RegisterSet building = 0, halves = 0;
  for (const Instruction& instruction : decode_function(image, *decoder, function)) {
    const Register reg = instruction.destination;
    uint64_t immediate = instruction.immediate;
    const bool inserts = instruction.operation == Operation::insert && (building & only(reg)) != 0;
    if (inserts) immediate |= built[reg] & ~(uint64_t{0xffff} << instruction.sum.shift);
    const bool adds = instruction.operation == Operation::sum && instruction.has_immediate;
    const bool completes =
        (adds || instruction.operation == Operation::set_bits) && (halves & only(instruction.source)) != 0;
    if (completes) immediate += built[instruction.source];
    building &= ~instruction.writes;
    halves = (halves & ~instruction.writes) | (instruction.operation == Operation::upper ? only(reg) : 0);
    if (instruction.operation == Operation::upper) built[reg] = immediate;
    if (inserts || (instruction.operation == Operation::move && instruction.has_immediate)) {
      building |= only(reg);
      built[reg] = immediate;
    }
    const Sum& sum = instruction.sum;
    const bool has_displacement =
        sum.displacement != 0 && (instruction.access != Access::none || !instruction.has_immediate);
    const auto literal = literal_of(image, instruction);
    if ((literal && holds(*literal, instruction.input_size, value)) ||
        (instruction.has_immediate && holds(immediate, instruction.width, value)) ||
        (has_displacement && holds(sum.displacement, sum.is_address ? 8 : 4, value))) {
      uses.push_back({instruction.address, decoder->text_in_context(image.bytes_at(instruction.address), instruction)});
    }
  }
  return uses;
}

}  // namespace rea::native
