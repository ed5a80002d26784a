#pragma once

#include <vector>

#include "native/decompile/c/tree.h"

namespace rea::native::structure {

struct Case {
  uint64_t value = 0;  // cut to the size of the selector's type
  uint32_t target = 0;
};

// Straight-line statements, and where control goes after them:
//   no successor: the last statement is `leave` or `unreachable`
//   one, and no test: there
//   two: to the first if `test` holds, else to the second
//   `cases`: by the value of `test`. The one successor, if there is one, is the default; else no other value comes
struct Block {
  Address address;  // blocks that were added or copied share one
  std::vector<c::Statement> statements;
  std::optional<c::Expression> test;
  std::vector<Address> test_origins;
  std::vector<uint32_t> successors;
  std::vector<Case> cases;
};

// The same behaviour as nested statements. Block 0 is the entry, and reaches every other.
std::vector<c::Statement> structure(std::vector<Block> blocks);

}  // namespace rea::native::structure
