#include "dotnet/bundle.h"

#include <fmt/core.h>

#include "native/load/damage.h"

namespace rea::dotnet {
namespace {

// In the host, the manifest's offset stands before the SHA-256 of ".net core bundle\n". It is zero in a plain host.
// Here the digest follows zeros too, or rea itself would look like a bundle.
constexpr std::string_view placeholder{
    "\0\0\0\0\0\0\0\0\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32"
    "\x13\xf5\xb9\xe6\xef\xae\x33\x18\xee\x3b\x2d\xce\x24\xb3\x6a\xae",
    40};
constexpr size_t offset_size = 8;

uint64_t manifest_offset(Bytes host) {
  const Bytes marker = native::from_first_match(native::clipped(host, offset_size), placeholder.substr(offset_size));
  if (marker.empty()) return 0;
  return ByteReader(host, "a bundle's host").seek(host.size() - marker.size() - offset_size).u64();
}

std::string_view counted_text(ByteReader& reader) { return as_text(reader.take(reader.uleb128())); }

}  // namespace

void read_bundle(Bytes host, std::vector<BundledFile>& files) {
  constexpr uint32_t with_locations = 2, with_compression = 6, locations_size = 40;
  const uint64_t offset = manifest_offset(host);
  // Other programs hold the digest too, after bytes that are no offset in any file.
  if (offset == 0 || offset >= uint64_t{1} << 40) return;
  ByteReader manifest(host, "the manifest of the .NET bundle");
  const uint32_t version = manifest.seek(offset).u32();
  if (version == 0 || version > with_compression) manifest.fail(fmt::format("version {} is not known", version));
  manifest.u32();
  uint32_t left = manifest.u32();
  counted_text(manifest);
  if (version >= with_locations) manifest.take(locations_size);
  for (; left != 0; --left) {
    BundledFile file{.offset = manifest.u64(), .size = manifest.u64()};
    if (version >= with_compression) file.packed_size = manifest.u64();
    manifest.u8();
    file.path = counted_text(manifest);
    files.push_back(file);
  }
}

}  // namespace rea::dotnet
