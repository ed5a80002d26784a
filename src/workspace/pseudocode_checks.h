#pragma once

// What running a function's own pseudocode has shown, under one analysis profile.

#include "workspace/store.h"

namespace rea {

// Both take a record about one function: of verify_reconstruction, and of any tool. A counterexample is never
// replaced, nor a verdict by `unknown`.
void note_pseudocode_check(Store& store, const Evidence& check);
std::optional<Evidence> find_pseudocode_check(Store& store, const Evidence& about);

}  // namespace rea
