#include "providers/ida/same_bytes.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/digest.h"
#include "base/text.h"
#include "native/discover/ranges.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

using native::SectionRole;

constexpr uint64_t bytes_per_call = 256 << 10;
constexpr const char* reload_remedy =
    "Open an unpatched database of this target in IDA, at the file's own address, or set REA_IDA_MCP to idalib-mcp.";

// IDA fills an import's slot with an address of its own making, and applies relocations.
bool loader_explains(const native::Image& image, Address address, uint8_t byte) {
  const uint64_t width = image.data_model.pointer_size;
  const Address lowest = address - std::min(width - 1, address.value);
  const auto unknown = std::ranges::lower_bound(image.unknown_slots, lowest);
  if (unknown != image.unknown_slots.end() && *unknown <= address) return true;
  const auto known = std::ranges::lower_bound(image.relocations, lowest, {}, &native::Relocation::slot);
  if (known == image.relocations.end() || known->slot > address) return false;
  const uint64_t index = address - known->slot;
  const uint64_t place = image.data_model.byte_order == std::endian::little ? index : width - 1 - index;
  return byte == static_cast<uint8_t>(known->target.value >> (8 * place));
}

std::optional<Address> compare(Client& client, const native::Image& image, std::span<const AddressRange> pieces) {
  JsonArray regions;
  for (const AddressRange& piece : pieces)
    regions.push_back(JsonObject{{"addr", hex(piece.start)}, {"size", piece.size()}});
  const Json result = client.call(Reading::get_bytes, {{"regions", std::move(regions)}});
  const JsonArray& answers = answers_in(result, pieces.size());
  for (size_t index = 0; index < pieces.size(); ++index) {
    const Address start = pieces[index].start;
    const Bytes own = image.bytes_at(start);
    const std::vector<std::string_view> words = split(text_in(answers[index], "data"), ' ');
    if (words.size() != pieces[index].size()) throw garbled("it gave the wrong number of bytes at " + hex(start));
    for (size_t offset = 0; offset < words.size(); ++offset) {
      const auto byte = words[offset].starts_with("0x") ? parse_unsigned(words[offset].substr(2), 16) : std::nullopt;
      if (!byte || *byte > UINT8_MAX) throw garbled(quoted_words(words[offset]) + " is no byte");
      if (*byte != own[offset] && !loader_explains(image, start + offset, *byte)) return start + offset;
    }
  }
  return std::nullopt;
}

// Both are in order and disjoint.
std::vector<AddressRange> overlap(std::span<const AddressRange> ranges, std::span<const AddressRange> bounds) {
  std::vector<AddressRange> shared;
  for (const AddressRange& range : ranges) {
    for (auto bound = std::ranges::upper_bound(bounds, range.start, {}, &AddressRange::end);
         bound != bounds.end() && bound->start < range.end; ++bound)
      shared.push_back({std::max(range.start, bound->start), std::min(range.end, bound->end)});
  }
  return shared;
}

// All code, and the data that IDA loaded: it leaves out such parts as a PE's resources.
std::vector<AddressRange> comparable_ranges(const native::Image& image, const Json& segments) {
  if (!segments.is_array()) throw garbled("its segments are no list");
  std::vector<AddressRange> loaded, sections;
  for (const Json& segment : segments.get_array()) {
    const AddressRange range{address_in(segment, "start"), address_in(segment, "end")};
    if (range.start < range.end) loaded.push_back(range);
  }
  for (const native::Section& section : image.sections) {
    if (section.bytes.empty() || section.role == SectionRole::slots || section.role == SectionRole::metadata) continue;
    sections.push_back({section.range.start, section.range.start + section.bytes.size()});
    if (section.role != SectionRole::data) loaded.push_back(sections.back());
  }
  return overlap(sections, native::merged(std::move(loaded)));
}

std::string identity_in(const Json& health) {
  return fmt::format("{} at {}", quoted_words(text_in(health, "idb_path")), hex(address_in(health, "imagebase")));
}

}  // namespace

std::optional<Address> first_difference(Client& client, const native::Image& image,
                                        std::span<const AddressRange> ranges) {
  std::vector<AddressRange> pieces;
  uint64_t room = bytes_per_call;
  for (auto [start, end] : ranges) {
    while (start < end && !image.bytes_at(start).empty()) {
      const auto size = std::min<uint64_t>({end - start, image.bytes_at(start).size(), room});
      pieces.push_back({start, start + size});
      start = start + size;
      room -= size;
      if (room != 0) continue;
      if (const auto difference = compare(client, image, std::exchange(pieces, {}))) return difference;
      room = bytes_per_call;
    }
  }
  return pieces.empty() ? std::nullopt : compare(client, image, pieces);
}

AttachedDatabase::AttachedDatabase(Client& client, const native::Image& image, const Progress& progress)
    : client_(client), image_(image) {
  Json health = client.call(Reading::server_health);
  require_same_digest();
  while (member(health, "auto_analysis_ready") == false) {
    progress("waiting for IDA's analysis");
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    health = client.call(Reading::server_health);
  }
  identity_ = identity_in(health);
  progress("comparing IDA's bytes with the target's");
  compared_ = comparable_ranges(image, client.read(Resource::segments));
  if (const auto difference = first_difference(client, image, compared_))
    throw Error(
        ErrorCode::artifact_integrity_mismatch,
        fmt::format("IDA's database {} differs from the target at {}: it is patched, rebased or of another file",
                    identity_, hex(*difference)),
        reload_remedy);
}

void AttachedDatabase::require_same_digest() const {
  const Json metadata = client_.read(Resource::metadata);
  const std::string_view digest = text_in(metadata, "sha256");
  if (digest == "unavailable" || digest == sha256(image_.file)) return;
  // The target may be one slice of that file.
  if (image_.format == native::Format::mach_o && address_in(metadata, "filesize").value > image_.file.size()) return;
  throw Error(ErrorCode::artifact_integrity_mismatch,
              fmt::format("IDA's database is of {}, whose SHA-256 is not the target's",
                          quoted_words(text_in(metadata, "module"))),
              reload_remedy);
}

void AttachedDatabase::require_same_database() const {
  if (const std::string now = identity_in(client_.call(Reading::server_health)); now != identity_)
    throw Error(ErrorCode::artifact_changed, fmt::format("IDA's database was {}, and is now {}", identity_, now),
                reload_remedy);
}

void AttachedDatabase::require_same_bytes(std::vector<AddressRange> ranges) const {
  std::erase_if(ranges, [](const AddressRange& range) { return range.end <= range.start; });
  if (const auto difference = first_difference(client_, image_, overlap(native::merged(std::move(ranges)), compared_)))
    throw Error(ErrorCode::artifact_changed, "IDA's database has been changed at " + hex(*difference), reload_remedy);
}

}  // namespace rea::ida
