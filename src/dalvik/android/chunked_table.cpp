// resources.arsc: a pool of values and packages, each with pools of names and a chunk for each type in each
// configuration. An id is 0xPPTTEEEE: package, type and entry.

#include "dalvik/android/configuration.h"
#include "dalvik/android/table_forms.h"

namespace rea::dalvik::android {
namespace {

class TableReader {
 public:
  TableReader(Bytes file, const ResourceVisitor& visitor, Gaps& gaps)
      : allowance_(file, "the resource table"), visitor_(visitor), gaps_(gaps) {}

  void read(const Chunk& table) {
    bool has_values = false;
    for (const Chunk& chunk : chunks_in(table, gaps_)) {
      native::attempt(gaps_, [&] {
        if (chunk.type == ChunkType::string_pool && !std::exchange(has_values, true)) values_ = StringPool(chunk);
        if (chunk.type == ChunkType::package) read_package(chunk);
      });
    }
  }

 private:
  struct Package {
    uint32_t id = 0, type_offset = 0;
    StringPool types, keys;
  };

  void read_package(const Chunk& chunk) {
    constexpr uint64_t name_size = 256;
    ByteReader header = chunk.header("a package of resources");
    const auto next_pool = [&] {
      const std::optional<Chunk> pool = first_chunk(native::clipped(chunk.bytes, header.u32()));
      header.u32();  // the last public one
      if (!pool || pool->type != ChunkType::string_pool) header.fail("it has no pool of names");
      return StringPool(*pool);
    };
    Package package{header.u32()};
    header.take(name_size);
    package.types = next_pool();
    package.keys = next_pool();
    if (header.offset() + 4 <= chunk.header_size) package.type_offset = header.u32();
    for (const Chunk& part : chunks_in(chunk, gaps_)) {
      if (part.type == ChunkType::type) native::attempt(gaps_, [&] { read_type(package, part); });
    }
  }

  void read_type(const Package& package, const Chunk& chunk) {
    constexpr uint8_t sparse = 1, short_offsets = 2;
    ByteReader header = chunk.header("a type of resources");
    const uint32_t type = header.u8(), flags = header.u8();
    header.u16();
    const uint32_t count = std::min<uint32_t>(header.u32(), 0x10000);
    const Bytes entries = native::clipped(chunk.bytes, header.u32());
    const uint64_t configuration_start = header.offset();
    const Resource common{
        .type = package.types.at(type - 1, allowance_).value_or("type" + std::to_string(type)),
        .configuration = configuration_text(native::clipped(chunk.bytes, configuration_start, header.u32()))};
    const uint32_t first_id = package.id << 24 | ((type + package.type_offset) & 0xff) << 16;

    ByteReader offsets(chunk.body(), "the offsets of a type of resources");
    const bool is_short = (flags & (sparse | short_offsets)) != 0;
    for (uint32_t number = 0; number < count; ++number) {
      const uint32_t id = first_id | ((flags & sparse) != 0 ? offsets.u16() : number);
      const uint64_t offset = is_short ? offsets.u16() : offsets.u32();
      const bool is_absent = (flags & sparse) == 0 && offset == (is_short ? UINT16_MAX : UINT32_MAX);
      if (is_absent || !visitor_.wants(id, common.configuration)) continue;
      allowance_.spend(common.type.size());
      Resource resource = common;
      resource.id = id;
      const Bytes entry = native::clipped(entries, is_short ? offset * 4 : offset);
      if (native::attempt(gaps_, [&] { read_entry(package, entry, resource); })) visitor_.take(std::move(resource));
    }
  }

  void read_entry(const Package& package, Bytes bytes, Resource& resource) {
    constexpr uint16_t complex = 1, compact = 8;
    ByteReader entry(bytes, "a resource");
    const uint16_t size = entry.u16(), flags = entry.u16();
    const uint32_t key = entry.u32();
    // A compact one has its name in place of the size, and its value in place of the name.
    resource.name = package.keys.at((flags & compact) != 0 ? size : key, allowance_).value_or("");
    if ((flags & compact) != 0) {
      resource.value = make_value(flags >> 8, key, values_, allowance_);
    } else if ((flags & complex) == 0) {
      resource.value = read_value(entry.seek(size), values_, allowance_);
    } else {
      if (const uint32_t parent = entry.u32(); parent != 0) resource.value = {ValueType::reference, parent};
      const uint32_t count = entry.u32();
      entry.seek(size);
      for (resource.bag.emplace(); resource.bag->size() < count;) {
        allowance_.spend(sizeof(BagItem));
        resource.bag->push_back({entry.u32(), read_value(entry, values_, allowance_)});
      }
    }
    if (resource.value.type == ValueType::unreadable)
      native::add_gap(gaps_, "the value of " + id_text(resource.id) + " is not in the string pool");
  }

  native::Allowance allowance_;
  const ResourceVisitor& visitor_;
  Gaps& gaps_;
  StringPool values_;
};

}  // namespace

bool is_chunked_table(Bytes file) {
  constexpr size_t header_size = 12;
  const std::optional<Chunk> table = first_chunk(file);
  if (!table || table->type != ChunkType::table || table->header_size < header_size) return false;
  const std::optional<Chunk> first = first_chunk(table->body());
  return first && (table->is_cut ? first->type == ChunkType::string_pool && table->header_size == header_size
                                 : first->type == ChunkType::string_pool || table->bytes.size() == file.size());
}

void read_chunked_table(Bytes file, const ResourceVisitor& visitor, Gaps& gaps) {
  TableReader(file, visitor, gaps).read(*first_chunk(file));
}

}  // namespace rea::dalvik::android
