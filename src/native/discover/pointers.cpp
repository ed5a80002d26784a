#include "native/discover/pointers.h"

#include <algorithm>

#include "native/discover/real_mode.h"

namespace rea::native {
namespace {

constexpr uint64_t lowest_likely_pointer = 0x1000;
constexpr size_t shortest_offset_table = 3;

bool holds_own_data(const Section* section) {
  return section != nullptr && (section->role == SectionRole::data || section->role == SectionRole::mixed);
}

// Where nothing marks the pointers, any aligned word that lands in the image may be one.
void add_likely_pointers(const Image& image, AddressRange stretch, std::vector<Reference>& pointers) {
  if (image.architecture == Architecture::x86_16) return add_near_pointers(image, stretch, pointers);
  const size_t size = image.data_model.pointer_size;
  const uint64_t misalignment = (size - stretch.start.value % size) % size;
  if (stretch.size() < misalignment + size) return;
  ByteReader words(image.bytes_at(stretch.start).first(stretch.size()), "data", image.data_model.byte_order);
  for (words.seek(misalignment); words.remaining() >= size;) {
    const Address from = stretch.start + words.offset();
    const Address to{words.word(size)};
    const Section* section = to.value < lowest_likely_pointer ? nullptr : image.section_at(to);
    if (section != nullptr && section->role != SectionRole::metadata) {
      pointers.push_back({from, to, ReferenceKind::pointer, Confidence::inferred});
    }
  }
}

}  // namespace

std::vector<Reference> find_pointers(const Image& image, const RangeSet& code) {
  std::vector<Reference> pointers;
  const auto add = [&](Address from, Address to) {
    if (holds_own_data(image.section_at(from)) && range_holding(code, from) == nullptr) {
      pointers.push_back({from, to, ReferenceKind::pointer, Confidence::observed});
    }
  };
  for (const Relocation& relocation : image.relocations) add(relocation.slot, relocation.target);
  for (const Import& import : image.imports) {
    for (const Address slot : import.slots) {
      if (!import.is_copied || slot != import.slots.front()) add(slot, import.slots.front());
    }
  }
  for (const Section& section : image.sections) {
    if (image.relocatable || !holds_own_data(&section)) continue;
    for (const AddressRange& stretch :
         uncovered({section.range.start, section.range.start + section.bytes.size()}, code)) {
      add_likely_pointers(image, stretch, pointers);
    }
  }
  std::ranges::stable_sort(pointers, {}, &Reference::from);
  pointers.erase(std::ranges::unique(pointers, {}, &Reference::from).begin(), pointers.end());
  return pointers;
}

std::vector<Reference> find_string_offsets(const Image& image, std::span<const Address> referenced,
                                           std::span<const StringFacts> strings, const RangeSet& code) {
  // An entry may lead to a shared ending, or to a string too short to have been found.
  const auto string_holding = [&](Address address) -> const StringFacts* {
    const auto found = std::ranges::lower_bound(strings, address, {}, [](const auto& s) { return s.range.end; });
    return found != strings.end() && found->range.start <= address ? &*found : nullptr;
  };
  const auto is_short_text = [&](Address address) {
    const std::string_view text = as_text(image.bytes_at(address)).substr(0, 4);
    const size_t length = text.find('\0');
    return length != 0 && length != std::string_view::npos &&
           std::ranges::all_of(text.substr(0, length), [](char c) { return c >= ' ' && c < 0x7f; });
  };

  std::vector<Reference> pointers;
  for (size_t index = 0; index < referenced.size(); ++index) {
    const Address table = referenced[index];
    if (table.value % 4 != 0 || !holds_own_data(image.section_at(table)) || range_holding(code, table)) continue;
    Bytes bytes = image.bytes_at(table);
    if (index + 1 < referenced.size()) bytes = bytes.first(std::min(bytes.size(), referenced[index + 1] - table));
    const size_t first = pointers.size();
    size_t whole_strings = 0;
    for (ByteReader entries(bytes, "offset table", image.data_model.byte_order); entries.remaining() >= 4;) {
      const Address from = table + entries.offset();
      const Address to = table + sign_extended(entries.u32(), 32);
      const StringFacts* string = string_holding(to);
      if (to - table < bytes.size() || (string == nullptr && !is_short_text(to))) break;
      whole_strings += string != nullptr && string->range.start == to ? 1 : 0;
      pointers.push_back({from, to, ReferenceKind::pointer, Confidence::inferred});
    }
    if (whole_strings < shortest_offset_table || 2 * whole_strings < pointers.size() - first) pointers.resize(first);
  }
  return pointers;
}

}  // namespace rea::native
