#pragma once

// Executable bytes that no traced function has claimed.

#include <vector>

#include "native/discover/knowledge.h"
#include "native/discover/ranges.h"

namespace rea::native {

// The executable bytes outside `claimed`, with padding trimmed from both ends of each stretch.
RangeSet find_gaps(const Knowledge& knowledge, const RangeSet& claimed, unsigned jobs);

struct Sweep {
  std::vector<Address> functions;
  size_t work = 0;
};

// Reads a gap as one function after another, and gives those that look like a compiler's.
Sweep sweep_gap(const Knowledge& knowledge, AddressRange gap, const RangeSet& claimed);

}  // namespace rea::native
