#pragma once

// Decompression that says where a stream ends, which is how one is found inside a firmware image.

#include <functional>

#include "base/enum_names.h"
#include "containers/content.h"

namespace rea::containers {

BOOST_DEFINE_ENUM_CLASS(Codec, gzip, xz, lzma, zstd, bzip2, lz4, zlib, deflate)

// By its header. The last two codecs have none that tells.
std::optional<Codec> codec_of(Bytes bytes);

struct Decoded {
  uint64_t consumed = 0;
  uint64_t produced = 0;
  std::optional<std::string> damage;
  bool is_over_limit = false;
};

// One stream, and for the first six codecs any of the same that follow it at once.
Decoded decode(Codec codec, Bytes input, uint64_t limit, const std::function<void(Bytes)>& sink);

// Damaged if it would be longer than `size`.
Content unpacked_block(Codec codec, Bytes input, uint64_t size);
// Paid for from the budget; throws `unsupported_target` past it.
Content unpacked(Codec codec, Bytes input, Budget& budget, uint64_t* consumed = nullptr);

}  // namespace rea::containers
