#pragma once

// Edges between blocks. Everything here keeps phis in step with predecessors.

#include "native/decompile/ssa/graph.h"

namespace rea::native::ssa {

size_t predecessor_index(const Block* block, const Block* predecessor);
void remove_edge(Block* from, Block* to);
// Leaves `target`, a successor, as the only one.
void make_jump(Graph& graph, Block* block, Block* target);
// Whether the phis of `block` take the same values from two of its predecessors.
bool passes_same_values(const Block* block, const Block* one, const Block* other);
// Makes the edge from `from` to `old` lead to `target`, whose phis are left for the caller.
void redirect_edge(Block* from, Block* old, Block* target);
// Sends the edge from `from` to `old` on to `target`, a successor of `old`, with the values that `old` passes.
// If `from` leads there already, it must pass the same.
void bypass(Graph& graph, Block* from, Block* old, Block* target);

// Drops what cannot be reached, and numbers the rest in reverse postorder.
void order_blocks(Graph& graph);
// Also folds constant tests, skips empty blocks and joins straight runs. True if anything changed.
bool tidy_blocks(Graph& graph);

class Dominators {
 public:
  explicit Dominators(const Graph& graph);
  Block* common(Block* one, Block* other) const;
  Block* parent(const Block* block) const { return parents_[block->id]; }

 private:
  std::vector<Block*> parents_;
};

}  // namespace rea::native::ssa
