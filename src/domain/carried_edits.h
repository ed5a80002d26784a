#pragma once

#include "domain/build_comparison.h"
#include "domain/edits.h"

namespace rea {

// The edits that say of the right build what is known of the left: its analyst's notes, and its own names.
// What is tied to one instruction or one variable goes only to a function that is unchanged.
std::vector<Edit> carried_edits(const Annotations& annotations, const BuildPrint& left,
                                const BuildComparison& comparison);

}  // namespace rea
