#pragma once

#include "containers/directory.h"

namespace rea::containers {

// Sets the kind and role of a file and what goes with them, by its content alone, and gives the reader of its
// members if it can have any. That of `data` may yet find it to be `firmware`.
Reader classify(Bytes bytes, MemberFacts& facts);

}  // namespace rea::containers
