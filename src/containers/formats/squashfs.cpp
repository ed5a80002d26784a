// SquashFS 4. Inodes and directories lie in chains of compressed 8 KiB blocks, and are named by the offset of a block
// and an offset in it. A file is a run of compressed blocks, and its tail may share a fragment block with others.

#include <fmt/core.h>
#include <lz4.h>
#include <sys/stat.h>

#include <deque>
#include <mutex>
#include <set>

#include "containers/codecs.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

constexpr uint32_t metadata_block_size = 8192, no_fragment = UINT32_MAX, is_stored = 1 << 24;
constexpr uint64_t most_metadata = 256 << 20;
enum Compression : uint16_t { gzip = 1, lzma, lzo, xz, lz4, zstd };
// Each has an extended form, seven higher.
enum InodeType : uint16_t { folder = 1, file, link, block_device, character_device, fifo, socket };

struct Cursor {
  uint64_t block;
  uint64_t offset;
  auto operator<=>(const Cursor&) const = default;
};

struct FileInode {
  uint64_t start = 0, size = 0;
  uint32_t fragment = no_fragment, fragment_offset = 0;
  Cursor block_sizes{};
};

class SquashFs : public std::enable_shared_from_this<SquashFs> {
 public:
  explicit SquashFs(Content content) : content_(std::move(content)) {
    ByteReader header(content_.bytes, "SquashFS superblock");
    block_size_ = header.seek(12).u32();
    compression_ = header.seek(20).u16();
    root_ = header.seek(32).u64();
    const uint64_t size = header.u64();
    inodes_ = header.seek(64).u64();
    folders_ = header.u64();
    fragments_ = header.u64();
    if (block_size_ < 4096 || block_size_ > 1 << 20) header.fail(fmt::format("its block size is {}", block_size_));
    if (inodes_ >= content_.bytes.size())
      throw damaged(
          fmt::format("truncated: {} of {} bytes are there, and its tables come last", content_.bytes.size(), size));
  }

  void list(Directory& directory) {
    pending_ = {{"", {inodes_ + (root_ >> 16), root_ & 0xffff}}};
    native::Gaps gaps;
    while (!pending_.empty()) {
      const auto [path, inode] = std::move(pending_.back());
      pending_.pop_back();
      std::optional<Entry> entry;
      gaps.clear();
      if (!native::attempt(gaps, [&] { entry = read_inode(path, inode); })) {
        if (path.empty()) directory.problem = gaps.front();
        if (!path.empty()) entry = Entry::unreadable(path, 0, gaps.front());
      }
      if (entry) directory.add(std::move(*entry));
    }
  }

 private:
  struct Block {
    Content data;
    uint64_t next;
  };

  Content block_at(uint64_t offset, uint32_t packed_size, bool is_packed, uint32_t most) const {
    const Content packed = content_.slice(offset, packed_size);
    Content data = packed.damage || !is_packed ? packed : decoded(packed.bytes, most);
    if (data.damage) throw damaged(fmt::format("the block at {}: {}", hex(offset), *data.damage));
    return data;
  }

  Content decoded(Bytes packed, uint32_t most) const {
    if (compression_ != lz4) {
      static const std::map<uint16_t, Codec> codecs{
          {gzip, Codec::zlib}, {lzma, Codec::lzma}, {xz, Codec::xz}, {zstd, Codec::zstd}};
      return unpacked_block(codecs.at(compression_), packed, most);
    }
    std::string data(most, '\0');
    const int size = LZ4_decompress_safe(as_text(packed).begin(), data.data(), static_cast<int>(packed.size()),
                                         static_cast<int>(most));
    if (size < 0) return {.damage = "corrupt LZ4 data"};
    data.resize(size);
    return Content::of(std::move(data));
  }

  std::string take(Cursor& cursor, uint64_t count) {
    const std::lock_guard lock(reading_metadata_);
    std::string bytes;
    while (bytes.size() < count) {
      auto block = metadata_.find(cursor.block);
      if (block == metadata_.end()) {
        if (metadata_.size() * metadata_block_size > most_metadata)
          throw damaged("its tables pass the limit of 256 MiB");
        const uint16_t header = ByteReader(content_.bytes, "SquashFS table").seek(cursor.block).u16();
        const uint32_t size = header & 0x7fff;
        block = metadata_
                    .emplace(cursor.block, Block{block_at(cursor.block + 2, size, size == header, metadata_block_size),
                                                 cursor.block + 2 + size})
                    .first;
      }
      const Bytes data = block->second.data.bytes;
      if (cursor.offset >= data.size())
        throw damaged("a reference lies outside the table block at " + hex(cursor.block));
      const Bytes part = clipped(data, cursor.offset, count - bytes.size());
      bytes += as_text(part);
      cursor.offset += part.size();
      if (cursor.offset == data.size()) cursor = {block->second.next, 0};
    }
    return bytes;
  }

  uint64_t number(Cursor& cursor, size_t size) {
    return ByteReader(as_bytes(take(cursor, size)), "SquashFS table").word(size);
  }

  // Nothing for a folder, whose entries become pending.
  std::optional<Entry> read_inode(const std::string& path, Cursor at) {
    const uint64_t stated_type = number(at, 2);
    const uint32_t mode = number(at, 2);
    take(at, 12);  // owner, time and number
    const bool is_extended = stated_type > socket;
    switch (is_extended ? stated_type - socket : stated_type) {
      case folder:
        read_folder(path, at, is_extended);
        return std::nullopt;
      case file: {
        const FileInode inode = read_file_inode(at, is_extended);
        return Entry{path, inode.size, [self = shared_from_this(), inode] { return self->read_file(inode); }, mode};
      }
      case link: {
        take(at, 4);
        const uint64_t size = number(at, 4);
        if (size > UINT16_MAX) throw damaged(fmt::format("a link of {} bytes", size));
        return Entry::link_to(path, take(at, size));
      }
      case block_device:
      case character_device:
        return Entry::special(path, S_IFCHR);
      case fifo:
        return Entry::special(path, S_IFIFO);
      case socket:
        return Entry::special(path, S_IFSOCK);
      default:
        throw damaged(fmt::format("an inode of the unknown type {}", stated_type));
    }
  }

  void read_folder(const std::string& path, Cursor inode, bool is_extended) {
    constexpr uint64_t size_when_empty = 3, header_size = 12, entry_size = 8, longest_path = 4096;
    const std::string fields = take(inode, is_extended ? 20 : 12);
    ByteReader reader(as_bytes(fields), "SquashFS inode");
    const uint64_t size = is_extended ? reader.seek(4).u32() : reader.seek(8).u16();
    Cursor at{folders_ + reader.seek(is_extended ? 8 : 0).u32(), reader.seek(is_extended ? 18 : 10).u16()};
    if (size <= size_when_empty) return;
    if (!seen_.insert(at).second) throw damaged("a folder that is listed already, or holds itself");
    if (path.size() > longest_path) throw damaged("a path longer than 4096 bytes");
    std::vector<std::pair<std::string, Cursor>> found;
    for (uint64_t used = size_when_empty; used < size; used += header_size) {
      const uint64_t count = number(at, 4) + 1, block = number(at, 4);
      take(at, 4);
      for (uint64_t index = 0; index < count && used < size; ++index) {
        if (++names_ > 2 * most_members)
          throw damaged(fmt::format("it has more than the limit of {} members", most_members));
        const uint64_t offset = number(at, 2);
        take(at, 4);  // the inode's number and type
        const std::string name = take(at, number(at, 2) % 256 + 1);
        found.emplace_back(path.empty() ? name : fmt::format("{}/{}", path, name), Cursor{inodes_ + block, offset});
        used += entry_size + name.size();
      }
    }
    pending_.insert(pending_.end(), found.rbegin(), found.rend());
  }

  FileInode read_file_inode(Cursor at, bool is_extended) {
    FileInode inode{.start = number(at, is_extended ? 8 : 4)};
    if (is_extended) {
      inode.size = number(at, 8);
      take(at, 12);  // the bytes saved by holes, and the count of links
    }
    inode.fragment = number(at, 4);
    inode.fragment_offset = number(at, 4);
    const uint64_t last = number(at, 4);
    if (!is_extended) inode.size = last;
    inode.block_sizes = at;
    return inode;
  }

  Content data_block(uint64_t offset, uint32_t stated_size) const {
    return block_at(offset, stated_size % is_stored, (stated_size & is_stored) == 0, block_size_);
  }

  // Neighbours share one, so the last few are kept.
  Content fragment(uint32_t index) {
    constexpr uint64_t entry_size = 16, per_block = metadata_block_size / entry_size, most_kept = 16;
    std::unique_lock lock(reading_fragments_);
    for (const auto& [known, data] : recent_fragments_) {
      if (known == index) return data;
    }
    Cursor at{ByteReader(content_.bytes, "SquashFS fragment table").seek(fragments_ + index / per_block * 8).u64(),
              index % per_block * entry_size};
    const uint64_t offset = number(at, 8);
    if (recent_fragments_.size() == most_kept) recent_fragments_.pop_front();
    return recent_fragments_.emplace_back(index, data_block(offset, number(at, 4))).second;
  }

  Content read_file(FileInode inode) {
    Buffer buffer;
    native::Gaps gaps;
    native::attempt(gaps, [&] {
      while (buffer.size() < inode.size) {
        const uint64_t wanted = std::min<uint64_t>(inode.size - buffer.size(), block_size_);
        Content data;
        if (wanted < block_size_ && inode.fragment != no_fragment) {
          data = fragment(inode.fragment).slice(inode.fragment_offset, wanted);
        } else if (const uint32_t stated_size = number(inode.block_sizes, 4); stated_size != 0) {
          data = data_block(inode.start, stated_size);
          inode.start += stated_size % is_stored;
        } else {
          buffer.append_zeros(wanted);
          continue;
        }
        if (data.bytes.size() != wanted) throw damaged("a block of it has the wrong size");
        buffer.append(data.bytes);
      }
    });
    if (!gaps.empty() && buffer.size() == 0) throw damaged(gaps.front());
    Content content = buffer.finish();
    if (!gaps.empty()) content.damage = gaps.front();
    return content;
  }

  Content content_;
  uint32_t block_size_ = 0;
  uint16_t compression_ = 0;
  uint64_t root_ = 0, inodes_ = 0, folders_ = 0, fragments_ = 0;

  std::vector<std::pair<std::string, Cursor>> pending_;
  std::set<Cursor> seen_;
  uint64_t names_ = 0;

  std::mutex reading_metadata_, reading_fragments_;
  std::map<uint64_t, Block> metadata_;
  std::deque<std::pair<uint32_t, Content>> recent_fragments_;
};

}  // namespace

void read_squashfs(const Content& content, Surroundings& surroundings, Directory& directory) {
  ByteReader header(content.bytes, "SquashFS superblock");
  const uint16_t compression = header.seek(20).u16(), version = header.seek(28).u16();
  if (has_at(content.bytes, 0, "hsqs") && version == 4 && compression >= gzip && compression <= zstd &&
      compression != lzo)
    return std::make_shared<SquashFs>(content)->list(directory);
  directory.note = version == 4 && compression == lzo ? "LZO" : "an old or a vendor's version";
  read_with_unpacker(content, surroundings, directory);
}

}  // namespace rea::containers
