#include "wasm/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/rounding.h"
#include "base/text.h"
#include "native/load/damage.h"
#include "wasm/constants.h"

namespace rea::wasm {
namespace {

constexpr uint64_t page_size = 1 << 16, base_alignment = 1 << 28, highest_data = uint64_t{1} << 48;
constexpr size_t longest_region_name = 80;

Region region_of(const Module& module, const DataSegment& segment, Address start, uint64_t skipped, uint64_t size) {
  const std::string name = segment.name.empty() ? fmt::format("data[{}]", &segment - module.data.data())
                                                : valid_utf8(shortened(segment.name, longest_region_name));
  return {.name = name,
          .range = {start, start + size},
          .file_offset = {segment.offset + skipped},
          .bytes = segment.bytes.subspan(skipped, size),
          .writable = segment.address && !name.starts_with(".rodata")};
}

// A later segment is written over an earlier one.
std::map<uint64_t, Region> visible_data(const Module& module) {
  std::map<uint64_t, Region> parts;  // by their ends
  for (size_t index = module.data.size(); index-- > 0;) {
    const DataSegment& segment = module.data[index];
    if (!segment.address) continue;
    const uint64_t end = *segment.address + segment.bytes.size();
    for (uint64_t at = *segment.address; at < end;) {
      const auto next = parts.upper_bound(at);
      const uint64_t stop = next == parts.end() ? end : std::min(end, next->second.range.start.value);
      if (at < stop) parts.emplace(stop, region_of(module, segment, {at}, at - *segment.address, stop - at));
      at = next == parts.end() ? end : next->first;
    }
  }
  return parts;
}

}  // namespace

Image::Image(Bytes file) : module_(read_module(file)) {
  for (uint32_t index = 0; index < module_.functions.size(); ++index) {
    if (module_.functions[index].has_body()) bodies_.push_back(index);
  }
  place_passive_segments();
  for (DataSegment& segment : module_.data) {
    if (segment.address.value_or(0) < highest_data) continue;
    native::add_gap(module_.gaps,
                    fmt::format("the data for {} is beyond any memory", hex(segment.address.value_or(0))));
    segment.address.reset();
  }
  map_memory();
  map_file();
}

// With shared memory, a linker leaves it to the start function, or to one that this calls, to copy the data in.
void Image::place_passive_segments() {
  if (std::ranges::none_of(module_.data, &DataSegment::is_passive)) return;
  std::set<uint64_t> starters;
  if (module_.start) starters.insert(*module_.start);
  for (const Link& link : module_.exports) {
    if (link.space == Space::function && link.name == "__wbindgen_start") starters.insert(link.index);
  }
  const auto body_of = [&](uint64_t function) {
    return std::ranges::binary_search(bodies_, function) ? read_body(module_, function) : Body();
  };
  for (const uint64_t starter : std::set(starters)) {
    for (const Step& step : body_of(starter).steps) {
      if (step.is(Code::call)) starters.insert(step.first);
    }
  }
  for (const uint64_t starter : starters) {
    for (const UsedConstant& use : used_constants(module_, body_of(starter))) {
      if (use.usage == Usage::placement && !module_.data[use.segment].address)
        module_.data[use.segment].address = use.value;
    }
  }
}

void Image::map_memory() {
  std::map<uint64_t, Region> parts = visible_data(module_);
  if (!parts.empty()) placed_data_ = {parts.begin()->second.range.start, {parts.rbegin()->first}};
  file_base_ = {round_up(placed_data_.end.value + 1, base_alignment)};
  const uint64_t pages = module_.memories.empty() ? 0 : module_.memories[0].limits.least;
  // What is loaded anywhere does not say by its memory how much room it takes.
  memory_end_ = module_.memory_base ? file_base_.value : std::min(pages, file_base_.value / page_size) * page_size;
  memory_end_ = std::max(memory_end_, placed_data_.end.value);
  const auto add_zeros = [&](Address start, Address end) {
    if (start < end)
      regions_.push_back({.name = "memory", .range = {start, end}, .writable = true, .zero_filled = true});
  };
  add_zeros({}, placed_data_.start);
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    // An optimiser cuts runs of zeros out of the data, the end of a string among them.
    const auto next = std::next(part);
    part->second.range.end = next != parts.end() ? next->second.range.start : placed_data_.end;
    part->second.zero_filled = true;
    regions_.push_back(std::move(part->second));
  }
  add_zeros(placed_data_.end, {memory_end_});
}

void Image::map_file() {
  for (const Section& section : module_.sections) {
    if (section.content.empty() || section.id == Section::data) continue;
    regions_.push_back({.name = valid_utf8(shortened(section.name, longest_region_name)),
                        .range = {at(section.offset), at(section.offset + section.content.size())},
                        .file_offset = {section.offset},
                        .bytes = section.content,
                        .executable = section.id == Section::code});
  }
  for (const DataSegment& segment : module_.data) {
    if (!segment.address && !segment.bytes.empty())
      regions_.push_back(region_of(module_, segment, at(segment.offset), 0, segment.bytes.size()));
  }
  globals_base_ = at(round_up(module_.file.size() + 1, base_alignment));
  if (!module_.globals.empty())
    regions_.push_back(
        {.name = "globals", .range = {globals_base_, global_address(module_.globals.size())}, .writable = true});
  std::ranges::sort(regions_, {}, &Region::range);
}

std::vector<const Region*> Image::data_regions() const {
  const auto data = std::ranges::find(module_.sections, Section::data, &Section::id);
  std::vector<const Region*> found;
  if (data == module_.sections.end()) return found;
  for (const Region& region : regions_) {
    if (!region.bytes.empty() && region.file_offset.value - data->offset < data->content.size())
      found.push_back(&region);
  }
  return found;
}

Bytes Image::memory_at(uint64_t address) const {
  if (!placed_data_.contains({address})) return {};
  const Region& region =
      std::ranges::upper_bound(regions_, address, {}, [](const Region& each) { return each.range.start.value; })[-1];
  return native::clipped(region.bytes, address - region.range.start.value);
}

uint64_t Image::word_at(Address slot) const {
  uint64_t word = 0;
  for (size_t done = 0; done < pointer_size();) {
    const Bytes bytes = native::clipped(memory_at(slot.value + done), 0, pointer_size() - done);
    for (const uint8_t byte : bytes) word |= uint64_t{byte} << 8 * done++;
    if (bytes.empty()) ++done;
  }
  return word;
}

std::optional<Address> Image::function_address(uint64_t function) const {
  if (function >= module_.functions.size()) return std::nullopt;
  const Function& found = module_.functions[function];
  if (found.import) return at(module_.imports[*found.import].offset);
  return found.has_body() ? std::optional(at(found.start)) : std::nullopt;
}

Address Image::segment_address(const DataSegment& segment) const {
  return segment.address ? Address{*segment.address} : at(segment.offset);
}

uint32_t Image::function_at(Address entry) const {
  const auto found =
      std::ranges::equal_range(bodies_, entry, {}, [&](uint32_t index) { return at(module_.functions[index].start); });
  if (found.empty()) throw Error(ErrorCode::not_found, "no function of the module starts at " + hex(entry));
  return found.front();
}

}  // namespace rea::wasm
