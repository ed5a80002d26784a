// Members are found through the central directory, as the programs that install them do. Where that is lost, the
// headers in front of each member are followed instead.

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "containers/codecs.h"
#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

constexpr std::string_view local_magic = "PK\3\4", central_magic = "PK\1\2", end_magic = "PK\5\6";
constexpr uint64_t end_size = 22, longest_link = 4096;
constexpr uint16_t is_encrypted = 1, has_descriptor = 8;
enum Method : uint16_t { stored = 0, deflated = 8, bzip2 = 12, lzma = 14, zstd = 93, xz = 95 };

struct Header {
  std::string name;
  uint16_t flags = 0, method = 0;
  uint32_t checksum = 0, mode = 0;
  uint64_t packed_size = 0, size = 0, offset = 0;
};

struct CentralDirectory {
  uint64_t start, size;
  uint64_t shift;  // from the offsets that it states to those in the bytes, modulo 2^64
};

void read_zip64(Bytes extra, Header& header) {
  for (ByteReader fields(extra, "ZIP extra field"); fields.remaining() >= 4;) {
    const uint16_t id = fields.u16();
    const uint64_t size = fields.u16();
    ByteReader field(fields.take(std::min(size, fields.remaining())), "ZIP64 field");
    for (uint64_t* value : {&header.size, &header.packed_size, &header.offset}) {
      if (id == 1 && *value == UINT32_MAX) *value = field.u64();
    }
  }
}

// At the magic number of a header of either kind.
Header read_header(ByteReader& reader, bool is_central) {
  constexpr uint8_t made_on_unix = 3, made_on_macos = 19;
  Header header{.offset = reader.offset()};
  if (as_text(reader.take(4)) != (is_central ? central_magic : local_magic)) reader.fail("bad signature");
  const uint8_t system = is_central ? reader.u16() >> 8 : 0;
  reader.take(2);  // the version needed
  header.flags = reader.u16();
  header.method = reader.u16();
  reader.take(4);  // the time
  header.checksum = reader.u32();
  header.packed_size = reader.u32();
  header.size = reader.u32();
  const uint16_t name_size = reader.u16(), extra_size = reader.u16(), comment_size = is_central ? reader.u16() : 0;
  if (is_central) {
    reader.take(4);  // the disk, and whether it is text
    const uint32_t attributes = reader.u32();
    if (system == made_on_unix || system == made_on_macos) header.mode = attributes >> 16;
    header.offset = reader.u32();
  }
  header.name = as_text(reader.take(name_size));
  if (header.mode == 0 && !header.name.contains('/')) std::ranges::replace(header.name, '\\', '/');
  read_zip64(reader.take(extra_size), header);
  reader.take(comment_size);
  return header;
}

Content decoded(const Content& packed, const Header& header) {
  switch (header.method) {
    case stored:
      return packed;
    case deflated:
      return unpacked_block(Codec::deflate, packed.bytes, header.size);
    case bzip2:
      return unpacked_block(Codec::bzip2, packed.bytes, header.size);
    case zstd:
      return unpacked_block(Codec::zstd, packed.bytes, header.size);
    case xz:
      return unpacked_block(Codec::xz, packed.bytes, header.size);
    case lzma: {
      // A version and a length precede the properties, and the size that would follow them is left out.
      constexpr uint16_t has_end_mark = 2;
      const auto size =
          std::bit_cast<std::array<char, 8>>((header.flags & has_end_mark) != 0 ? UINT64_MAX : header.size);
      std::string stream(as_text(clipped(packed.bytes, 4, 5)));
      stream.append(size.begin(), size.end()).append(as_text(clipped(packed.bytes, 9)));
      return unpacked_block(Codec::lzma, as_bytes(stream), header.size);
    }
    default:
      throw damaged(fmt::format("compression method {} is not supported", header.method));
  }
}

// Android takes any method but deflate for stored, so some apps declare one that does not exist.
bool is_stored(Bytes rest, const Header& header) {
  constexpr std::array known{stored, deflated, bzip2, lzma, zstd, xz};
  if (std::ranges::count(known, header.method) != 0) return header.method == stored;
  return header.size <= rest.size() && crc32_of(rest.first(header.size)) == header.checksum;
}

Content read_member(const Content& zip, const Header& header) {
  constexpr uint16_t aes = 99;
  if (header.method == aes) throw damaged("it is encrypted");
  ByteReader reader(zip.bytes, "ZIP member's header");
  read_header(reader.seek(header.offset), false);
  const bool is_plain = is_stored(zip.bytes.subspan(reader.offset()), header);
  const Content packed = zip.slice(reader.offset(), is_plain ? header.size : header.packed_size);
  Content content = is_plain || (header.size == 0 && header.packed_size == 0) ? packed : decoded(packed, header);
  if (packed.damage) content.damage = packed.damage;
  if (const uint32_t actual = crc32_of(content.bytes); !content.damage && actual != header.checksum)
    content.damage = fmt::format("bad checksum: its CRC-32 is {:08x}, and {:08x} is declared", actual, header.checksum);
  // Android ignores the flag, so some apps set it on plain members to put off readers.
  if (content.damage && (header.flags & is_encrypted) != 0) throw damaged("it is encrypted");
  return content;
}

void add_member(const Content& zip, const Header& header, Directory& directory) {
  if (header.name.ends_with('/') && header.size == 0) return;
  if (S_ISLNK(header.mode) && header.size <= longest_link) {
    native::Gaps gaps;
    Content link;
    if (native::attempt(gaps, [&] { link = read_member(zip, header); }) && !link.damage)
      return directory.add(Entry::link_to(header.name, as_text(link.bytes)));
  }
  directory.add({header.name, header.size, [zip, header] { return read_member(zip, header); }, header.mode});
}

std::optional<CentralDirectory> central_directory(Bytes bytes, uint64_t end_record) {
  constexpr uint64_t locator_size = 20, end64_size = 56;
  if (bytes.size() - end_record < end_size) return std::nullopt;
  ByteReader reader(bytes, "ZIP end record");
  uint64_t end = end_record, size = reader.seek(end + 12).u32(), stated = reader.u32();
  if (end >= locator_size + end64_size && has_at(bytes, end - locator_size - end64_size, "PK\6\6")) {
    end -= locator_size + end64_size;
    size = reader.seek(end + 40).u64();
    stated = reader.u64();
  }
  if (size <= end && (size == 0 ? end == 0 : has_at(bytes, end - size, central_magic)))
    return CentralDirectory{end - size, size, end - size - stated};
  return std::nullopt;
}

// Whether the first member that it lists, of those in order, starts the bytes.
bool starts_at_zero(Bytes bytes, const CentralDirectory& central) {
  native::Gaps gaps;
  bool found = central.size == 0;
  native::attempt(gaps, [&] {
    for (ByteReader reader(bytes.subspan(central.start, central.size), "ZIP central directory");
         !found && !reader.at_end();)
      found = read_header(reader, true).offset + central.shift == 0;
  });
  return found;
}

std::optional<CentralDirectory> find_central_directory(Bytes bytes) {
  constexpr uint64_t farthest = 1 << 20;
  const uint64_t start = bytes.size() - std::min(bytes.size(), farthest);
  const std::string_view tail = as_text(bytes.subspan(start));
  for (size_t at = tail.size(); at != 0 && (at = tail.rfind(end_magic, at - 1)) != std::string_view::npos;) {
    // In a truncated file the last one may be that of a ZIP file stored inside.
    if (const auto central = central_directory(bytes, start + at))
      return central->shift == 0 || starts_at_zero(bytes, *central) ? central : std::nullopt;
  }
  return std::nullopt;
}

void follow_local_headers(const Content& zip, Budget& budget, Directory& directory) {
  for (ByteReader reader(zip.bytes, "ZIP member's header"); has_at(zip.bytes, reader.offset(), local_magic);) {
    Header header = read_header(reader, false);
    uint64_t next = reader.offset() + std::min(header.packed_size, reader.remaining());
    if ((header.flags & has_descriptor) != 0 && header.method == deflated) {
      const Decoded stream = decode(Codec::deflate, zip.bytes.subspan(reader.offset()), budget.for_one(), [](Bytes) {});
      if (stream.is_over_limit) throw damaged(encoded_name(header.name) + ": " + budget.refusal());
      budget.spend(stream.produced);
      header.packed_size = stream.consumed;
      header.size = stream.produced;
      next = reader.offset() + stream.consumed;
    }
    if ((header.flags & has_descriptor) != 0) {
      const Bytes descriptor = native::from_first_match(clipped(zip.bytes, next), "PK\7\x08");
      if (descriptor.size() >= 8) header.checksum = ByteReader(descriptor.subspan(4), "ZIP descriptor").u32();
      if (header.method != deflated) header.packed_size = zip.bytes.size() - descriptor.size() - reader.offset();
      if (header.method == stored) header.size = header.packed_size;
      next = zip.bytes.size() - native::from_first_match(descriptor, local_magic).size();
    }
    add_member(zip, header, directory);
    reader.seek(next);
  }
}

std::optional<std::string> family_of(const Directory& directory) {
  const auto has = [&](std::string_view name) { return directory.find(name) != nullptr; };
  const auto has_any = [&](auto test) { return std::ranges::any_of(directory.entries(), test, &Entry::name); };
  if (has("AndroidManifest.xml")) return has("classes.jar") ? "aar" : "apk";
  if (has("AppxManifest.xml") || has("AppxMetadata/AppxBundleManifest.xml")) return "msix";
  if (has_any([](std::string_view name) { return name.starts_with("Payload/") && name.contains(".app/"); }))
    return "ipa";
  if (has_any([](std::string_view name) { return name.ends_with(".nuspec") && !name.contains('/'); })) return "nuget";
  return has("META-INF/MANIFEST.MF") ? std::optional<std::string>("jar") : std::nullopt;
}

}  // namespace

void read_zip(const Content& content, Surroundings& surroundings, Directory& directory) {
  if (const auto central = find_central_directory(content.bytes)) {
    uint64_t unclaimed = content.bytes.size();
    for (ByteReader reader(content.bytes.subspan(central->start, central->size), "ZIP central directory");
         !reader.at_end();) {
      Header header = read_header(reader, true);
      header.offset += central->shift;
      // Members that share their bytes could each take as long to read as the whole.
      const uint64_t stored_size =
          std::min(header.packed_size, content.bytes.size() - std::min(header.offset, content.bytes.size()));
      if (stored_size > unclaimed)
        directory.add(Entry::unreadable(header.name, header.size, "it overlaps other members"));
      if (stored_size <= unclaimed) add_member(content, header, directory);
      unclaimed -= std::min(unclaimed, stored_size);
    }
  } else {
    directory.problem = "truncated or damaged: its central directory is missing, so members may be missing too";
    follow_local_headers(content, surroundings.budget, directory);
  }
  directory.kind = family_of(directory);
}

bool ends_as_zip(Bytes bytes) {
  const uint64_t end = bytes.size() - std::min(bytes.size(), end_size);
  return has_at(bytes, end, end_magic) && zip_size(bytes, end) == bytes.size();
}

std::optional<uint64_t> zip_size(Bytes bytes, uint64_t end_record) {
  const auto central = central_directory(bytes, end_record);
  if (!central || !starts_at_zero(bytes, *central)) return std::nullopt;
  return end_record + end_size + ByteReader(bytes, "ZIP end record").seek(end_record + end_size - 2).u16();
}

}  // namespace rea::containers
