#pragma once

// What Unicorn must be told of one architecture.

#include <unicorn/unicorn.h>

#include <functional>
#include <map>

#include "native/load/image.h"

namespace rea::native::check {

// Where Unicorn keeps one of the lifter's registers.
struct Slot {
  int id;  // or, if negative, the complement of the number of a word of 64 bits in the spill area
  unsigned first_bit = 0;
  bool is_negated = false;  // in two bits, as MIPS numbers its rounding modes
};
using Slots = std::map<std::string, Slot>;

// Unicorn has no access to some float registers. So code moves those through memory.
inline constexpr uint64_t spill_area = 0x1000, spill_code = 0x2000;

struct Emulated {
  uc_arch family;
  int mode;
  int model;
  int program_counter;
  Slots slots;
  std::vector<std::pair<int, uint64_t>> settings;  // bits to be set in these registers
  std::vector<uint32_t> fill, spill;
  // For an exclusive store, a load that reserves its address. It may change registers.
  std::function<std::optional<uint32_t>(uint32_t word, bool is_thumb)> reservation;
};

Emulated emulated_as(const Image& image);

}  // namespace rea::native::check
