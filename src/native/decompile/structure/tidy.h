#pragma once

#include <vector>

#include "native/decompile/c/tree.h"

namespace rea::native::structure {

// Gives each rough loop its best form, and turns small branches into expressions.
void tidy(std::vector<c::Statement>& list);

}  // namespace rea::native::structure
