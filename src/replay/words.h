#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.h"

namespace rea::replay {

// The bytes of one number.
struct Encoded {
  std::array<uint8_t, 8> bytes{};
  uint64_t size = 0;

  operator Bytes() const { return std::span(bytes).first(size); }
};

// How the target keeps numbers of at most eight bytes in memory.
struct Words {
  uint64_t size = 8;  // of a pointer
  std::endian order = std::endian::little;

  // Zeros stand for any bytes that are lacking.
  uint64_t number_in(Bytes bytes, uint64_t length) const {
    Encoded number{.size = std::min<uint64_t>(length, 8)};
    std::copy_n(bytes.begin(), std::min(bytes.size(), number.size), number.bytes.begin());
    return std::bit_cast<uint64_t>(ordered(number).bytes);
  }
  uint64_t number_in(Bytes bytes) const { return number_in(bytes, bytes.size()); }
  Encoded bytes_of(uint64_t value, uint64_t length) const {
    return ordered({std::bit_cast<std::array<uint8_t, 8>>(value), std::min<uint64_t>(length, 8)});
  }
  Encoded bytes_of(uint64_t value) const { return bytes_of(value, size); }

 private:
  Encoded ordered(Encoded number) const {
    if (order == std::endian::big) std::ranges::reverse(std::span(number.bytes).first(number.size));
    return number;
  }
};

}  // namespace rea::replay
