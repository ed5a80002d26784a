#pragma once

// What the relocations of an object file compute, and where in an instruction or a word they put it.

#include <bit>
#include <optional>
#include <span>

#include "base/address.h"

namespace rea::native::elf {

struct StaticRelocation {
  // What stands for the symbol: itself, a stub if it is undefined, its slot in the GOT, or the GOT.
  enum Subject : uint8_t { symbol, callee, slot, got };
  // What is taken from the sum of that and the addend.
  enum Origin : uint8_t { zero, place, page, got_start, got_page };
  enum Field : uint8_t { word32, word64, split21, low12, scaled15, branch26, branch19, branch14, move16,
    // PowerPC's, which are big-endian. An upper half allows for the sign of the lower, unless it is plain.
    big_word, big_branch, lower_half, upper_half, plain_upper_half };

  Subject subject = symbol;
  Origin origin = zero;
  Field field = word32;
  uint8_t shift = 0;

  static bool is_known(uint16_t machine, std::endian order);
  // For a known machine. Nothing for a type that is not applied, such as those of thread-local variables.
  static std::optional<StaticRelocation> of(uint16_t machine, uint32_t type);

  size_t size() const { return field == word64 ? 8 : field >= lower_half ? 2 : 4; }
  bool is_whole_word() const { return field == word32 || field == word64 || field == big_word; }
  void apply(std::span<uint8_t> bytes, Address at, Address target, Address got_address) const;
};

}  // namespace rea::native::elf
