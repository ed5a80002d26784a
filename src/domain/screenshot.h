#pragma once

#include "base/digest.h"
#include "base/reflect.h"

namespace rea {

struct Screenshot {
  std::string path;
  uint32_t width = 0, height = 0;
  std::string sha256;
};
BOOST_DESCRIBE_STRUCT(Screenshot, (), (path, width, height, sha256))

// It ends with the width and the height.
inline constexpr size_t png_heading_size = 24;

// `png` has at least its heading.
inline Screenshot screenshot_at(std::string path, Bytes png) {
  ByteReader sizes(png.first(png_heading_size).last(2 * sizeof(uint32_t)), "a PNG", std::endian::big);
  return {std::move(path), sizes.u32(), sizes.u32(), sha256(png)};
}

}  // namespace rea
