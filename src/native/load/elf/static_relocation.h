#pragma once

// What the relocations of an object file compute, and where in an instruction or a word they put it.

#include <optional>
#include <span>

#include "base/address.h"
#include "native/load/elf/relocated_field.h"

namespace rea::native::elf {

struct StaticRelocation {
  // What stands for the symbol: itself, a stub if it is undefined, its slot in the GOT, or the GOT.
  enum Subject : uint8_t { symbol, callee, slot, got };
  // What is taken from the sum of that and the addend. RISC-V makes a difference in two steps, which add to what is
  // stored and take from it. The symbol of a lower half there is the instruction that has the upper half.
  enum Origin : uint8_t { zero, place, page, got_start, got_page, added, taken, upper_half };
  using enum Field;

  Subject subject = symbol;
  Origin origin = zero;
  Field field = word32;
  uint8_t shift = 0;

  static bool is_known(uint16_t machine);
  // A hint for a linker that rewrites code, or a detail of a table that is not read.
  static bool is_harmless(uint16_t machine, uint32_t type);
  // Nothing for a type that is not applied, such as those of thread-local variables.
  static std::optional<StaticRelocation> of(uint16_t machine, uint32_t type);

  size_t size() const { return size_of(field); }
  // Where a relocation has none of its own.
  uint64_t stored_addend(Bytes bytes, std::endian order) const;
  void apply(std::span<uint8_t> bytes, std::endian order, Address at, Address target, Address got_address) const;
};

}  // namespace rea::native::elf
