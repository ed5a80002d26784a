#pragma once

#include "domain/build_comparison.h"
#include "domain/edits.h"

namespace rea {

struct Carriage {
  std::vector<Edit> edits;
  uint64_t left_behind = 0;  // notes on what has no place in the other build
};

// The edits that say of the right build what is known of the left: its analyst's notes, and its own names.
// What is tied to one instruction or one variable goes only to a function that is unchanged.
Carriage carried_edits(const Annotations& annotations, const BuildPrint& left, const BuildComparison& comparison);

}  // namespace rea
