#include "dalvik/android/chunks.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::dalvik::android {
namespace {

// One unit, or two if the first has its high bit set.
template <class Unit>
std::optional<uint64_t> read_length(ByteReader& reader) {
  constexpr unsigned bits = sizeof(Unit) * 8, more = 1U << (bits - 1);
  if (reader.remaining() < sizeof(Unit)) return std::nullopt;
  const uint64_t first = reader.read<Unit>();
  if ((first & more) == 0) return first;
  if (reader.remaining() < sizeof(Unit)) return std::nullopt;
  return (first - more) << bits | reader.read<Unit>();
}

// aapt2 writes a character past U+FFFF as two surrogates, as Java's modified UTF-8 does.
std::string with_surrogates_joined(std::string_view text) {
  std::string plain;
  for (size_t at = text.find('\xed'); at != std::string_view::npos && at + 6 <= text.size(); at = text.find('\xed')) {
    const Bytes pair = as_bytes(text.substr(at, 6));
    const bool is_pair = pair[1] >> 4 == 0xa && pair[3] == 0xed && pair[4] >> 4 == 0xb;
    const auto half = [&](size_t start) { return (pair[start + 1] & 0xfU) << 6 | (pair[start + 2] & 0x3fU); };
    plain += text.substr(0, is_pair ? at : at + 1);
    if (is_pair) append_utf8(plain, 0x10000 + (half(0) << 10 | half(3)));
    text.remove_prefix(at + (is_pair ? 6 : 1));
  }
  return plain.append(text);
}

}  // namespace

std::optional<Chunk> first_chunk(Bytes bytes) {
  if (bytes.size() < Chunk::smallest) return std::nullopt;
  ByteReader reader(bytes, "a chunk");
  const ChunkType type{reader.u16()};
  const uint16_t header_size = reader.u16();
  const uint32_t size = reader.u32();
  if (header_size < Chunk::smallest || header_size > size || header_size > bytes.size()) return std::nullopt;
  return Chunk{type, header_size, native::clipped(bytes, 0, size), size > bytes.size()};
}

std::vector<Chunk> chunks_in(const Chunk& parent, Gaps& gaps) {
  std::vector<Chunk> chunks;
  Bytes rest = parent.body();
  while (const std::optional<Chunk> chunk = first_chunk(rest)) {
    chunks.push_back(*chunk);
    rest = rest.subspan(chunk->bytes.size());
  }
  if (parent.is_cut || (!chunks.empty() && chunks.back().is_cut)) {
    native::add_gap(gaps, "a chunk runs past the end of what holds it");
  } else if (!rest.empty()) {
    native::add_gap(gaps,
                    fmt::format("a chunk has impossible sizes, so {} are not read", counted(rest.size(), "byte")));
  }
  return chunks;
}

StringPool::StringPool(const Chunk& chunk) {
  constexpr uint32_t utf8_flag = 0x100;
  ByteReader header = chunk.header("a string pool");
  offsets_ = native::clipped(chunk.body(), 0, uint64_t{header.u32()} * 4);
  header.u32();  // the count of styles
  is_utf8_ = (header.u32() & utf8_flag) != 0;
  strings_ = native::clipped(chunk.bytes, header.u32());
}

std::optional<std::string> StringPool::at(uint32_t index, native::Allowance& allowance) const {
  if (index >= offsets_.size() / 4) return std::nullopt;
  const uint32_t offset = ByteReader(offsets_, "a string pool").seek(uint64_t{index} * 4).u32();
  ByteReader reader(native::clipped(strings_, is_utf8_ ? offset : offset & ~1U), "a string pool");
  if (is_utf8_) read_length<uint8_t>(reader);  // as UTF-16
  std::optional<uint64_t> size = is_utf8_ ? read_length<uint8_t>(reader) : read_length<uint16_t>(reader);
  if (!size) return std::nullopt;
  if (!is_utf8_) *size *= 2;
  // aapt kept only the low 15 bits of a longer length.
  const Bytes rest = reader.take(reader.remaining());
  while (is_utf8_ && *size + 0x8000 < rest.size() && rest[*size] != 0) *size += 0x8000;
  allowance.spend(std::min<uint64_t>(*size, rest.size()));
  if (*size > rest.size()) return std::nullopt;
  return is_utf8_ ? with_surrogates_joined(as_text(rest.first(*size))) : utf8_from_utf16(rest.first(*size));
}

}  // namespace rea::dalvik::android
