#pragma once

#include "native/decompile/c/tree.h"

namespace rea::native::c {

// Clang has no pragma that makes signed arithmetic wrap, and even with optimisation off it folds x + 1 == INT_MIN.
// So a sum, product or negation is made unsigned, unless its value is only stored, which tells clang nothing.
void make_wrapping_explicit(std::vector<Statement>& body);

}  // namespace rea::native::c
