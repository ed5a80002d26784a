#include "providers/ida/functions.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "native/discover/ranges.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

// The SDK's fc_block_type_t.
enum BlockType : int8_t { normal, indirect_jump, returns, may_return, no_return, external_no_return };

enum class Transfer : uint8_t { other, call, jump };

Transfer transfer_of(std::string_view text) {
  static const std::set<std::string_view> prefixes{"bnd", "notrack"},
      calls{"call", "bl",  "blr",  "blraa", "blraaz", "blrab", "blrabz", "blx",
            "jal",  "bal", "jalr", "jalx",  "bctrl",  "blrl",  "jsr",    "bsr"},
      jumps{"jmp", "br", "braa", "braaz", "brab", "brabz"};
  const std::string lower = lowercase(text);
  for (const std::string_view word : split(lower, ' ')) {
    if (!prefixes.contains(word))
      return calls.contains(word) ? Transfer::call : jumps.contains(word) ? Transfer::jump : Transfer::other;
  }
  return Transfer::other;
}

class FunctionMaker {
 public:
  FunctionMaker(Address entry, std::span<const Instruction> instructions, const native::Image& image)
      : instructions_(instructions), image_(image), function_{entry} {}

  bridge::EngineFunction make(const FlowChart& chart) && {
    const std::vector<AddressRange> ranges = chart.ranges();
    for (const auto& [start, end] : ranges) function_.ranges.push_back({start, end});
    function_.no_return = chart.never_returns;
    for (const Instruction& instruction : instructions_) {
      Address next = &instruction != &instructions_.back() ? (&instruction)[1].address : Address{UINT64_MAX};
      if (const AddressRange* range = native::range_holding(ranges, instruction.address))
        next = std::min(next, range->end);
      add(instruction, next);
    }
    return std::move(function_);
  }

 private:
  bool is_inside(Address address) const {
    return std::ranges::binary_search(instructions_, address, {}, &Instruction::address);
  }

  bool is_slot(Address address) const {
    const native::Section* section = image_.section_at(address);
    return section != nullptr &&
           (section->role == native::SectionRole::slots || std::ranges::binary_search(image_.unknown_slots, address));
  }

  void add(const Instruction& instruction, Address next) {
    const Address from = instruction.address;
    const Transfer transfer = transfer_of(instruction.text);
    const ReferenceKind kind = transfer == Transfer::call ? ReferenceKind::call : ReferenceKind::jump;
    bool reads_slot = false, reads_variable = false;
    for (const Address to : instruction.data_targets) {
      const native::Section* section = image_.section_at(to);
      reads_slot |= is_slot(to);
      reads_variable |= !is_slot(to) && section != nullptr && section->writable;
      function_.references.push_back(
          {from, to, transfer != Transfer::other && is_slot(to) ? kind : ReferenceKind::data});
    }

    std::vector<Address> targets = instruction.code_targets;
    // A lone target that follows a call and begins another function is the callee.
    if (transfer == Transfer::call && (is_inside(next) || targets.size() > 1) && std::erase(targets, next) != 0) {
      if (!is_inside(next)) function_.references.push_back({from, next, ReferenceKind::jump});
    } else if (transfer == Transfer::call && (reads_slot || !targets.empty())) {
      function_.flows.push_back({from, {}, FlowKind::no_return});
    }
    for (const Address to : targets) {
      if (transfer == Transfer::call || !is_inside(to))
        function_.references.push_back({from, to, kind});
      else if (transfer == Transfer::jump && targets.size() > 1)
        function_.flows.push_back({from, to, FlowKind::switch_case});
    }

    // IDA may follow a variable to its first value, which need not be its last. `call $+5` only finds its own address.
    const bool is_resolved = reads_slot || (!targets.empty() && !reads_variable) || instruction.text.contains("$+");
    if (transfer != Transfer::other && !is_resolved)
      function_.flows.push_back(
          {from, {}, transfer == Transfer::call ? FlowKind::unresolved_call : FlowKind::unresolved_jump});
  }

  const std::span<const Instruction> instructions_;
  const native::Image& image_;
  bridge::EngineFunction function_;
};

}  // namespace

FlowChart::FlowChart(const JsonArray& listed) {
  bool has_dead_end = false, has_way_out = false;
  std::set<Address> starts;
  for (const Json& row : listed) {
    bridge::EngineBlock block{address_in(row, "start"), address_in(row, "end")};
    for (const Json& successor : list_in(row, "successors")) block.successors.push_back(address_of(successor));
    const Json& type = member(row, "type");
    const bool is_dead_end = type == int64_t{no_return} || type == int64_t{external_no_return};
    has_dead_end |= is_dead_end;
    has_way_out |= !is_dead_end && (block.successors.empty() || type == int64_t{may_return});
    if (block.start < block.end && starts.insert(block.start).second) blocks.push_back(std::move(block));
  }
  never_returns = has_dead_end && !has_way_out;
  for (bridge::EngineBlock& block : blocks)
    std::erase_if(block.successors, [&](Address successor) { return !starts.contains(successor); });
}

std::vector<AddressRange> FlowChart::ranges() const {
  std::vector<AddressRange> all;
  all.reserve(blocks.size());
  for (const bridge::EngineBlock& block : blocks) all.push_back({block.start, block.end});
  return native::merged(std::move(all));
}

bridge::EngineFunction function_from(Address entry, const FlowChart& chart, std::span<const Instruction> instructions,
                                     const native::Image& image) {
  return FunctionMaker(entry, instructions, image).make(chart);
}

}  // namespace rea::ida
