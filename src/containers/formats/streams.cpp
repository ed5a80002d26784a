// Compressed streams, and RPM, which is some headers and then one.

#include "base/rounding.h"
#include "containers/codecs.h"
#include "containers/formats/readers.h"

namespace rea::containers {

void read_stream(const Content& content, Surroundings& surroundings, Directory& directory) {
  const Codec codec = codec_of(content.bytes).value();
  uint64_t end = 0;
  const Content data = unpacked(codec, content.bytes, surroundings.budget, &end);
  if (is_tar(data.bytes) || is_cpio(data.bytes)) {
    directory.kind = (is_tar(data.bytes) ? "tar." : "cpio.") + name_of(codec);
    read_archive(data, surroundings, directory);
    if (data.damage) directory.problem = data.damage;
  } else {
    directory.add(Entry::of("data", data));
  }
  directory.add_remainder(content, end);
}

void read_rpm(const Content& content, Surroundings& surroundings, Directory& directory) {
  constexpr uint64_t lead_size = 96, name_at = 10, name_size = 66, index_entry_size = 16;
  directory.note = std::string(padded_text(clipped(content.bytes, name_at, name_size)));
  ByteReader reader(content.bytes, "RPM header", std::endian::big);
  reader.seek(lead_size);
  for (const bool is_signature : {true, false}) {
    if (reader.u32() != 0x8eade801) reader.fail("bad signature");
    reader.take(4);
    const uint64_t count = reader.u32();
    reader.take(count * index_entry_size + reader.u32());
    if (is_signature) reader.seek(round_up(reader.offset(), 8));
  }
  const Content payload = content.rest(reader.offset());
  (codec_of(payload.bytes) ? read_stream : read_archive)(payload, surroundings, directory);
  directory.kind.reset();
}

}  // namespace rea::containers
