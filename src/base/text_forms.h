#pragma once

#include <bit>
#include <string>

#include "base/bytes.h"

namespace rea {

// Latin-1, UTF-16 or UTF-32, by the bytes in its unit.
struct TextForm {
  size_t unit = 2;
  std::endian order = std::endian::little;

  // In Latin-1, the text must have no other letter.
  std::string from_utf8(std::string_view text) const;
  std::string to_utf8(Bytes units) const;
};

}  // namespace rea
