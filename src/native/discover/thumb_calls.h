#pragma once

// The first Thumb had no far jump and no table branch, and a Cortex-M0 still has none. Compilers use `bl` for both.

#include "native/discover/knowledge.h"

namespace rea::native {

// Makes a jump of a call that is one. `home` is the most that the calling function can span.
// Returns the instructions that it looked at.
size_t recognise_thumb_jump(const Knowledge& knowledge, AddressRange home, Instruction& call);

}  // namespace rea::native
