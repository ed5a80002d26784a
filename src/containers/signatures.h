#pragma once

// Formats that can be told, and measured, wherever they lie in a larger file.

#include "containers/directory.h"

namespace rea::containers {

// What checking candidates may use. A file can be full of near misses that each take long to reject.
struct Effort {
  Budget& budget;
  uint64_t bytes_left;

  void spend(uint64_t bytes) { bytes_left -= std::min(bytes, bytes_left); }
};

struct Signature {
  std::string_view kind;
  std::string_view magic;
  uint32_t magic_offset;
  // How long it says that it is, which may be more than there is, if the bytes pass its checks. It may throw
  // `unsupported_target` instead of giving nothing.
  std::optional<uint64_t> (*measure)(Bytes bytes, Effort& effort);
  // Null for those that are told from a whole file in another way.
  Reader read = nullptr;
};

std::span<const Signature> signatures();
std::optional<uint64_t> measured(const Signature& signature, Bytes bytes, Effort& effort);

}  // namespace rea::containers
