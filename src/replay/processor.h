#pragma once

// What Unicorn must be told of each architecture, and the little code that is written in it.

#include <vector>

#include "native/load/image.h"
#include "replay/interface.h"

namespace rea::replay {

// Tiny routines that the loader provides.
struct Routines {
  Bytes trap;
  Bytes thread_offset;     // the resolver of a thread-local descriptor
  Bytes from_x87, to_x87;  // a double, 16 bytes below the stack pointer. The second then returns
};

// Unicorn has no access to some float registers. One instruction moves such a register to or from the address in
// `base`.
struct FloatMoves {
  int base = 0;
  uint32_t (*instruction)(Location location, bool stores) = nullptr;
};

struct Processor {
  int family = 0, mode = 0, model = 0;
  int program_counter = 0;
  // Zero for a register that carries no argument and no result.
  int (*register_id)(const Abi& abi, Location location) = nullptr;
  std::vector<int> thread_pointers;
  uint32_t system_call = 0, undefined_instruction = 0;  // the numbers of these exceptions
  Routines routines;
  std::optional<std::pair<int, uint64_t>> enables_floats;  // these bits of this register
  FloatMoves float_moves;
};

Processor processor_of(const native::Image& image);

}  // namespace rea::replay
