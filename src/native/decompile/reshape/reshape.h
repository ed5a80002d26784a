#pragma once

// Passes that bring a graph nearer to its source. Each gives true if it changed anything.

#include "native/decompile/draft.h"

namespace rea::native::decompile {

// A jump through a table chooses by its destination until this finds the index, and the check that guards it.
bool recover_switches(const Subject& subject, Draft& draft);
// Two branches on the flags of one comparison of floats become one.
bool merge_tests(ssa::Graph& graph);
// ARM's conditional comparison, a branch round nothing but flags, becomes a choice between them.
bool choose_flags(ssa::Graph& graph);
// An edge whose constant decides the next block's test goes straight to where that leads.
bool thread_constants(ssa::Graph& graph);
// A run of stores that copies or clears a block becomes one operation.
bool join_copies(ssa::Graph& graph);
// Each path that brings its own value to a return gets a return of its own.
bool copy_returns(ssa::Graph& graph);

}  // namespace rea::native::decompile
