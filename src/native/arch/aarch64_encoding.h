#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "native/arch/encoding.h"

namespace rea::native::aarch64 {

class Encoding : public native::Encoding {
 public:
  using native::Encoding::Encoding;

  // The repeating run of ones that a logical instruction's N, immr and imms fields describe.
  std::optional<uint64_t> bit_mask() const {
    const uint32_t imms = bits(15, 10);
    const uint32_t size = std::bit_floor((bits(22, 22) << 6) | (~imms & 0x3f));
    if (size < 2 || (imms & (size - 1)) == size - 1 || (bit(22) && !bit(31))) return std::nullopt;
    uint64_t pattern = (uint64_t{2} << (imms & (size - 1))) - 1;
    for (uint32_t filled = size; filled < 64; filled *= 2) pattern |= pattern << filled;
    return std::rotr(pattern, static_cast<int>(bits(21, 16)));
  }
};

}  // namespace rea::native::aarch64
