#include "containers/signatures.h"

#include <algorithm>
#include <bit>

#include "base/rounding.h"
#include "containers/codecs.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

using namespace std::string_view_literals;
using Size = std::optional<uint64_t>;
constexpr std::endian big = std::endian::big, little = std::endian::little;

Size only_if(bool is_valid, uint64_t size) { return is_valid && size != 0 ? Size(size) : std::nullopt; }

Size stream(Bytes bytes, Effort& effort) {
  // A damaged one is believed only once it has gone on for longer than chance allows.
  constexpr uint64_t convincing = 64 << 10;
  const std::optional<Codec> codec = codec_of(bytes);
  if (!codec) return std::nullopt;
  const Decoded result = decode(*codec, bytes, effort.budget.for_one(), [](Bytes) {});
  effort.budget.spend(result.produced);
  // An LZMA decoder makes zeros of zeros without end, and has no checksum to say otherwise.
  constexpr size_t lzma_header = 13;
  if (codec == Codec::lzma && is_padding(clipped(bytes, lzma_header + 1, 8))) return std::nullopt;
  if (!result.damage && !result.is_over_limit) return only_if(result.produced != 0, result.consumed);
  if (result.consumed >= convincing && codec != Codec::lzma) return result.consumed;
  if (result.is_over_limit || (result.consumed == bytes.size() && result.consumed >= convincing))
    return result.consumed;
  effort.spend(result.consumed + result.produced + convincing);
  return std::nullopt;
}

Size uimage(Bytes bytes, Effort& /*effort*/) {
  constexpr size_t header_size = 64;
  ByteReader header(bytes, "uImage", big);
  std::string zeroed(as_text(header.take(header_size)));
  zeroed.replace(4, 4, 4, '\0');
  const bool is_valid = header.seek(4).u32() == crc32_of(as_bytes(zeroed));
  return only_if(is_valid, header_size + header.seek(12).u32());
}

Size device_tree(Bytes bytes, Effort& effort) {
  ByteReader header(bytes, "device tree", big);
  const uint32_t size = header.seek(4).u32(), version = header.seek(20).u32();
  if (version < 16 || version > 17 || header.u32() > version) return std::nullopt;
  effort.spend(std::min<uint64_t>(size, bytes.size()));
  return device_tree_size(bytes);
}

Size squashfs(Bytes bytes, Effort& /*effort*/) {
  ByteReader header(bytes, "SquashFS", bytes[28] == 0 ? big : little);
  const uint16_t version = header.seek(28).u16();
  if (version < 2 || version > 4 || header.u16() > 1) return std::nullopt;
  const uint32_t block_size = header.seek(version == 4 ? 12 : 51).u32();
  const uint16_t block_bits = header.seek(version == 4 ? 22 : 34).u16();
  const uint64_t size = version == 2 ? header.seek(8).u32() : header.seek(version == 4 ? 40 : 63).u64();
  return only_if(block_bits >= 12 && block_bits <= 20 && block_size == 1U << block_bits && size > 96, size);
}

Size cpio(Bytes bytes, Effort& effort) {
  constexpr uint64_t header_size = 110;
  for (uint64_t at = 0;;) {
    const std::string_view header = as_text(clipped(bytes, at, header_size));
    // One that breaks off is kept as far as it goes.
    if (header.size() < header_size || !header.starts_with("07070")) return only_if(true, at);
    const Size size = parse_unsigned(header.substr(54, 8), 16), name_size = parse_unsigned(header.substr(94, 8), 16);
    if (!size || !name_size || *name_size == 0 || *name_size > 4096) return only_if(true, at);
    effort.spend(header_size);
    const bool is_last = has_at(bytes, at + header_size, "TRAILER!!!\0"sv);
    at = round_up(round_up(at + header_size + *name_size, 4) + *size, 4);
    if (is_last) return at;
  }
}

Size tar(Bytes bytes, Effort& effort) {
  constexpr uint64_t block = 512;
  uint64_t at = 0;
  for (; is_tar(clipped(bytes, at)); effort.spend(block)) {
    std::string_view digits = padded_text(bytes.subspan(at + 124, 12));
    at += block + round_up(parse_unsigned(digits.substr(0, digits.find(' ', 1)), 8).value_or(0), block);
  }
  return only_if(at != 0, at + (is_filled_with(clipped(bytes, at, 2 * block), 0) ? 2 * block : 0));
}

Size zip(Bytes bytes, Effort& effort) {
  ByteReader header(bytes, "ZIP");
  if (header.seek(4).u16() > 63 || header.seek(8).u16() > 99 || header.seek(26).u16() - 1U > 1024) return std::nullopt;
  if (!std::ranges::all_of(header.seek(30).take(1), [](uint8_t byte) { return byte >= ' '; })) return std::nullopt;
  for (Bytes rest = bytes; effort.bytes_left != 0; rest = rest.subspan(1)) {
    const size_t before = rest.size();
    rest = native::from_first_match(rest, "PK\5\6");
    // memmem is far quicker than the rest of what effort pays for.
    effort.spend((before - rest.size()) / 8 + 4096);
    if (rest.empty()) break;
    if (const Size size = zip_size(bytes, bytes.size() - rest.size())) return size;
  }
  return std::nullopt;
}

Size seven_zip(Bytes bytes, Effort& /*effort*/) {
  ByteReader header(bytes, "7z");
  const uint32_t checksum = header.seek(8).u32();
  const bool is_valid = checksum == crc32_of(header.take(20));
  const uint64_t offset = header.seek(12).u64();
  return only_if(is_valid, 32 + offset + header.u64());
}

Size cabinet(Bytes bytes, Effort& /*effort*/) {
  ByteReader header(bytes, "cab");
  const uint32_t size = header.seek(8).u32();
  return only_if(header.u32() == 0 && header.u32() < size && header.seek(24).u16() == 0x103, size);
}

Size elf(Bytes bytes, Effort& effort) {
  constexpr uint32_t no_bits = 8;
  if (bytes[4] - 1U > 1 || bytes[5] - 1U > 1 || bytes[6] != 1) return std::nullopt;
  const uint64_t word = bytes[4] * 4;
  ByteReader file(bytes, "ELF", bytes[5] == 1 ? little : big);
  const uint64_t segments = file.seek(24 + word).word(word), sections = file.word(word);
  const uint64_t header_size = file.seek(file.offset() + 4).u16(), segment_size = file.u16(),
                 segment_count = file.u16();
  const uint64_t section_size = file.u16(), section_count = file.u16();
  if (header_size != 28 + 3 * word + 12 || segment_count + section_count == 0) return std::nullopt;
  effort.spend(segment_count * 64 + section_count * 64);
  uint64_t end = segments + segment_count * segment_size;
  for (uint64_t at = segments, left = segment_count; left != 0; --left, at += segment_size) {
    const uint64_t offset = file.seek(at + word).word(word);
    end = std::max(end, offset + file.seek(at + 4 * word).word(word));
  }
  // A firmware's strip may have cut the section table off.
  if (section_count == 0 || sections + section_count * section_size > bytes.size())
    return only_if(end <= bytes.size(), end);
  end = std::max(end, sections + section_count * section_size);
  for (uint64_t at = sections, left = section_count; left != 0; --left, at += section_size) {
    const bool has_bytes = file.seek(at + 4).u32() != no_bits;
    const uint64_t offset = file.seek(at + 8 + 2 * word).word(word);
    if (has_bytes) end = std::max(end, offset + file.word(word));
  }
  return only_if(end <= bytes.size(), end);
}

// Nodes with a checksum each, and erased flash between them.
Size jffs2(Bytes bytes, Effort& effort) {
  constexpr uint64_t header_size = 12;
  constexpr uint16_t is_in_use = 0x2000;
  const std::endian order = bytes[0] == 0x19 ? big : little;
  uint64_t end = 0, nodes = 0;
  for (uint64_t at = 0; at + header_size <= bytes.size();) {
    if (nodes != 0 && is_padding(bytes.subspan(at, 4))) {
      at += 4;
      effort.spend(4);
      continue;
    }
    ByteReader node(bytes.subspan(at), "JFFS2", order);
    std::array<uint8_t, 8> summed{};
    std::ranges::copy(node.take(summed.size()), summed.begin());
    summed[order == big ? 2 : 3] |= is_in_use >> 8;
    const uint32_t size = node.seek(4).u32();
    if (node.u32() != ~crc32_of(summed, UINT32_MAX) || size < header_size) break;
    end = at = round_up(at + size, 4);
    ++nodes;
  }
  effort.spend(nodes * header_size);
  return only_if(nodes > 1, end);
}

bool is_ubi_header(Bytes bytes) {
  return has_at(bytes, 0, "UBI#\1") && bytes.size() >= 64 &&
         ByteReader(bytes, "UBI", big).seek(60).u32() == ~crc32_of(bytes.first(60));
}

Size ubi(Bytes bytes, Effort& /*effort*/) {
  constexpr uint64_t largest_block = 2 << 20;
  if (!is_ubi_header(bytes)) return std::nullopt;
  uint64_t block = 4096;
  while (block <= largest_block && !is_ubi_header(clipped(bytes, block))) block *= 2;
  uint64_t end = block;
  while (is_ubi_header(clipped(bytes, end))) end += block;
  return only_if(block <= largest_block, end);
}

Size ubifs(Bytes bytes, Effort& /*effort*/) {
  constexpr uint32_t superblock = 6, superblock_size = 4096;
  ByteReader node(bytes, "UBIFS");
  if (node.seek(16).u32() != superblock_size || node.u8() != superblock) return std::nullopt;
  const uint32_t checksum = node.seek(4).u32();
  if (checksum != ~crc32_of(node.take(superblock_size - 8))) return std::nullopt;
  const uint64_t block = node.seek(36).u32();
  return only_if(true, block * node.u32());
}

Size ext(Bytes bytes, Effort& /*effort*/) {
  ByteReader header(clipped(bytes, 1024), "ext");
  const uint32_t inodes = header.u32(), blocks = header.u32(), first_block = header.seek(20).u32(),
                 shift = header.u32();
  if (shift > 6 || first_block != (shift == 0 ? 1 : 0) || inodes == 0) return std::nullopt;
  const uint32_t group_size = header.seek(32).u32(), group_inodes = header.seek(40).u32();
  const bool is_valid = group_size != 0 && group_inodes != 0 && inodes % group_inodes == 0 &&
                        header.seek(76).u32() <= 1 && header.seek(90).u16() == 0;
  return only_if(is_valid, uint64_t{blocks} << (10 + shift));
}

Size cramfs(Bytes bytes, Effort& /*effort*/) {
  return only_if(has_at(bytes, 16, "Compressed ROMFS"),
                 ByteReader(bytes, "cramfs", bytes[0] == 0x28 ? big : little).seek(4).u32());
}

Size romfs(Bytes bytes, Effort& /*effort*/) {
  ByteReader header(bytes, "romfs", big);
  const uint32_t size = header.seek(8).u32();
  uint32_t sum = 0;
  for (header.seek(0); header.offset() < std::min(size, 512U);) sum += header.u32();
  return only_if(sum == 0 && size > 32, size);
}

constexpr auto table = std::to_array<Signature>({
    {"uimage", "\x27\x05\x19\x56", 0, uimage, read_uimage},
    {"device-tree", "\xd0\x0d\xfe\xed", 0, device_tree, read_fit},
    {"squashfs", "hsqs", 0, squashfs, read_squashfs},
    {"squashfs", "sqsh", 0, squashfs, read_squashfs},
    {"squashfs", "shsq", 0, squashfs, read_squashfs},
    {"squashfs", "qshs", 0, squashfs, read_squashfs},
    {"cpio", "070701", 0, cpio, read_archive},
    {"cpio", "070702", 0, cpio, read_archive},
    {"7z", "7z\xbc\xaf\x27\x1c", 0, seven_zip, read_archive},
    {"cab", "MSCF\0\0\0\0"sv, 0, cabinet},
    {"jffs2", "\x85\x19", 0, jffs2, read_with_unpacker},
    {"jffs2", "\x19\x85", 0, jffs2, read_with_unpacker},
    {"ubi", "UBI#", 0, ubi, read_with_unpacker},
    {"ubifs", "\x31\x18\x10\x06", 0, ubifs, read_with_unpacker},
    {"ext", "\x53\xef", 1080, ext, read_with_unpacker},
    {"cramfs", "\x45\x3d\xcd\x28", 0, cramfs, read_with_unpacker},
    {"cramfs", "\x28\xcd\x3d\x45", 0, cramfs, read_with_unpacker},
    {"romfs", "-rom1fs-", 0, romfs, read_with_unpacker},
    {"tar", "ustar", 257, tar},
    {"zip", "PK\3\4", 0, zip},
    {"elf", "\177ELF", 0, elf},
    {"gzip", "\x1f\x8b\x08", 0, stream},
    {"xz", "\xfd\x37zXZ\0"sv, 0, stream},
    {"zstd", "\x28\xb5\x2f\xfd", 0, stream},
    {"bzip2", "BZh", 0, stream},
    {"lz4", "\x04\x22\x4d\x18", 0, stream},
    {"lz4", "\x02\x21\x4c\x18", 0, stream},
    // The usual properties, and those that OpenWrt prefers.
    {"lzma", "\x5d\0"sv, 0, stream},
    {"lzma", "\x6d\0"sv, 0, stream},
    {"lzma", "\x6c\0"sv, 0, stream},
});

}  // namespace

std::span<const Signature> signatures() { return table; }

std::optional<uint64_t> measured(const Signature& signature, Bytes bytes, Effort& effort) {
  // Most of the checks can then read their fields with no exception, which is slow.
  constexpr size_t shortest = 32;
  if (bytes.size() < shortest || !has_at(bytes, signature.magic_offset, signature.magic)) return std::nullopt;
  try {
    return signature.measure(bytes, effort);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_target) throw;
    effort.spend(4096);
    return std::nullopt;
  }
}

}  // namespace rea::containers
