#pragma once

// Rewrites of a normalised graph that undo what compilers do. Each leaves it normalised.

#include "native/decompile/structure/layout.h"

namespace rea::native::structure {

// Shares equal returns, equal small nodes, and equal tests with the same targets.
void merge_duplicates(Graph& graph);

// Makes one switch of a tree of comparisons of one value with constants, and of any switches on it in that tree.
void recover_switches(Graph& graph);

// Leads edges to awkward nodes back through a test that they skip and would pass. Says whether it found any.
bool unthread_jumps(Graph& graph, const Layout& layout);

// Turns `if (c) do ... while (c)` into `while (c) ...`, and says whether it found any.
bool unrotate_loops(Graph& graph);

}  // namespace rea::native::structure
