#pragma once

// Binary XML and resources.arsc are both trees of chunks, whose text is in string pools.

#include <optional>

#include "native/load/damage.h"

namespace rea::dalvik::android {

using native::Gaps;

enum class ChunkType : uint16_t {
  string_pool = 1,
  table = 2,
  xml = 3,
  start_namespace = 0x100,
  start_element = 0x102,
  end_element = 0x103,
  text = 0x104,
  attribute_ids = 0x180,
  package = 0x200,
  type = 0x201,
};

struct Chunk {
  static constexpr size_t smallest = 8;

  ChunkType type{};
  uint16_t header_size = 0;
  Bytes bytes;  // with the header
  bool is_cut = false;

  // Past the type and the sizes.
  ByteReader header(std::string_view structure) const { return ByteReader(bytes, structure).seek(smallest); }
  Bytes body() const { return bytes.subspan(header_size); }
};

// Nothing if the sizes make no sense. One that runs past the end is cut.
std::optional<Chunk> first_chunk(Bytes bytes);
// Up to the first that makes no sense, which is a gap, as is one that is cut.
std::vector<Chunk> chunks_in(const Chunk& parent, Gaps& gaps);

// Like Android, it checks a string only when that is asked for: obfuscators overstate the counts.
class StringPool {
 public:
  StringPool() = default;
  explicit StringPool(const Chunk& chunk);

  // Nothing if there is no such string.
  std::optional<std::string> at(uint32_t index, native::Allowance& allowance) const;

 private:
  Bytes offsets_, strings_;
  bool is_utf8_ = false;
};

}  // namespace rea::dalvik::android
