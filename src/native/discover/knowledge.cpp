#include "native/discover/knowledge.h"

#include <algorithm>

#include "native/arch/arm.h"

namespace rea::native {

Returns Knowledge::returns(Address callee) const {
  if (const auto given = given_returns.find(callee); given != given_returns.end()) return given->second;
  if (const Slot* slot = linkage.slot_at(callee)) return slot->returns;
  const Start* start = start_at(callee);
  return start == nullptr ? Returns::maybe : start->returns;
}

Territory Knowledge::territory_of(Address address) const {
  const Section* section = image.section_at(address);
  if (section == nullptr || !section->executable || address - section->range.start >= section->bytes.size()) return {};
  AddressRange range{section->range.start, section->range.start + section->bytes.size()};
  bool is_listed = false;
  const auto next = starts.upper_bound(address);
  if (next != starts.end()) range.end = std::min(range.end, next->first);
  if (next != starts.begin()) {
    const auto& [entry, start] = *std::prev(next);
    is_listed = address < start.end;
    range.start = std::max({range.start, entry, is_listed ? entry : start.end});
    if (is_listed) range.end = std::min(range.end, start.end);
  }
  return {range, is_listed, section->bytes.subspan(range.start - section->range.start)};
}

std::optional<Address> Knowledge::landing_pad_of(const Instruction& call) const {
  // An unwinder looks up the byte before the return address.
  const Address inside = call.end() - 1;
  const auto after = std::ranges::upper_bound(landing_pads, inside, {}, [](const auto& p) { return p.calls.start; });
  if (after == landing_pads.begin() || !after[-1].calls.contains(inside)) return std::nullopt;
  return after[-1].pad;
}

std::optional<Instruction> Knowledge::instruction_at(Address address, bool is_thumb) const {
  const Decoder& reader = is_thumb ? thumb_decoder() : decoder;
  Instruction instruction;
  if (!image.is_executable(address) || !reader.decode(image.bytes_at(address), address, instruction)) {
    return std::nullopt;
  }
  return instruction;
}

bool Knowledge::is_thumb_at(Address address) const {
  if (!has_thumb) return false;
  const Start* start = start_at(address);
  return start != nullptr ? start->is_thumb : looks_like_thumb(address);
}

bool Knowledge::looks_like_thumb(Address address) const {
  return image.architecture == Architecture::arm && (image.is_all_thumb || !looks_like_arm(image, address));
}

}  // namespace rea::native
