#pragma once

// What verify_reconstruction has shown of each function, for the calls that come later.

#include "workspace/store.h"

namespace rea {

// A record that found a counterexample to a source is kept from collection.
void note_replay(Store& store, const Evidence& replay);

// The strongest check of the pseudocode of the function that `about` is about, under its analysis profile.
std::optional<Evidence> find_pseudocode_check(Store& store, const Evidence& about);
// The records that found a counterexample to some source, the latest first.
std::vector<Evidence> find_refutations(Store& store, std::string_view subject_sha256, Address function, uint64_t most);

}  // namespace rea
