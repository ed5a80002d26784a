#include "wasm/data.h"

#include <algorithm>

#include "base/lists.h"
#include "native/discover/strings.h"
#include "native/load/damage.h"

namespace rea::wasm {
namespace {

bool is_text(uint8_t byte) { return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\t'; }

bool starts_with_text(Bytes bytes) { return bytes.size() >= 2 && is_text(bytes[0]) && is_text(bytes[1]); }

bool is_round(uint64_t value) {
  return std::has_single_bit(value) || std::has_single_bit(value + 1) || value % 1000 == 0 || value % 4096 == 0;
}

// Rust lays its strings end to end and shares no endings, so each reference into a run of text starts another.
std::vector<StringFacts> cut_at(std::span<const StringFacts> strings, std::span<const Address> referenced) {
  std::vector<StringFacts> parts;
  for (const StringFacts& string : strings) {
    Address start = string.range.start;
    const auto add_until = [&](Address end) {
      parts.push_back({{start, end}, string.encoding, string.text.substr(start - string.range.start, end - start)});
      start = end;
    };
    const bool is_narrow = unit_of(string.encoding) == 1;
    for (auto cut = std::ranges::upper_bound(referenced, start);
         is_narrow && cut != referenced.end() && *cut < string.range.end; ++cut) {
      if ((string.text[*cut - string.range.start] & 0xc0) != 0x80) add_until(*cut);
    }
    is_narrow ? add_until(string.range.end) : parts.push_back(string);
  }
  return parts;
}

// A linked module keeps no relocations for its data. A word counts if it leads to the start of a C string, or to as
// much text as the next word says, which is how Rust and Go hold theirs.
bool points_to_text(const Image& image, uint64_t word, uint64_t next_word) {
  constexpr uint64_t longest_checked = 256;
  const Bytes bytes = word >= lowest_plain_address ? image.memory_at(word) : Bytes();
  if (!starts_with_text(bytes)) return false;
  const Bytes before = image.memory_at(word - 1);
  if (before.empty() || before[0] == 0) return true;
  return next_word >= 2 && next_word <= std::min(bytes.size(), longest_checked) &&
         std::ranges::all_of(bytes.first(next_word), is_text);
}

void add_pointers(const Image& image, const Region& region, std::vector<Reference>& pointers) {
  const size_t size = image.pointer_size();
  for (uint64_t at = -region.range.start.value % size; at < region.bytes.size(); at += size) {
    const Address slot = region.range.start + at;
    const uint64_t word = image.word_at(slot);
    if (points_to_text(image, word, image.word_at(slot + size)))
      pointers.push_back({slot, {word}, ReferenceKind::pointer, Confidence::inferred});
  }
}

}  // namespace

bool looks_like_data_address(const Image& image, uint64_t value) {
  constexpr uint64_t largest_common_number = 0xffff;
  const Bytes bytes = value >= lowest_plain_address ? image.memory_at(value) : Bytes();
  if (bytes.empty()) return false;
  if (is_round(value)) return points_to_text(image, value, 0) || points_to_text(image, image.word_at({value}), 0);
  return value > largest_common_number || value % 4 == 0 || is_text(bytes[0]) || bytes[0] >= 0x80;
}

void add_strings_and_pointers(const Image& image, CodeFacts& facts) {
  const std::vector<const Region*> regions = image.data_regions();
  for (const Region* region : regions) {
    if (image.placed_data().contains(region->range.start)) add_pointers(image, *region, facts.pointers);
  }
  std::vector<Address> referenced;
  referenced.reserve(facts.pointers.size());
  for (const Reference& pointer : facts.pointers) referenced.push_back(pointer.to);
  for (const FunctionFacts& function : facts.functions) {
    for (const Reference& reference : function.references) {
      if (reference.kind == ReferenceKind::address) referenced.push_back(reference.to);
    }
  }
  sort_unique(referenced);
  for (const Region* region : regions) {
    // The zero that ends a segment's last string is not stored.
    std::vector<uint8_t> bytes(region->bytes.begin(), region->bytes.end());
    bytes.push_back(0);
    native::find_strings(region->range.start, bytes, referenced, facts.strings);
  }
  const auto is_rust_path = [](const StringFacts& string) { return string.text.contains("/rustc/"); };
  if (std::ranges::any_of(facts.strings, is_rust_path)) facts.strings = cut_at(facts.strings, referenced);
}

}  // namespace rea::wasm
