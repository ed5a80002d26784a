#pragma once

// Decides where the code of each node is written.
//
// Every edge has a slot in the text, and the slots form a tree. A node with one entry is written in the slot of that
// edge. A node with more is best written after the branch that holds them all, as its *join*; but then no other edge
// can run out of that branch:
//
//     if (a) { if (b) goto out; x(); }
//     join();
//   out:
//
// So nodes are taken in an order in which each comes after those that lead to it, and each goes after the branch that
// gains most: the edges that run into it, less the edges that are cut off. Failing that it goes in the slot of one of
// its edges. The writer makes any layout correct with gotos, so all choices here are only a matter of cost.

#include "native/decompile/structure/costs.h"

namespace rea::native::structure {

using SlotId = uint32_t;
inline constexpr SlotId no_slot = std::numeric_limits<SlotId>::max();

struct Slot {
  NodeId target = no_node;
  const Edge* edge = nullptr;  // none for what follows a construct
  NodeId reach = no_node;      // the target, or a later node if those on the way are small enough to copy
  bool holds_target = false;   // else it holds only a way to get there
  SlotId body = no_slot;       // if it holds a loop: the slot of its header
  NodeId latch = no_node;      // of that loop, if `continue` leads there and not to the header
  SlotId arms = no_slot;       // the first of a row, one for each edge of the target
  SlotId join = no_slot;       // what follows the branch, loop or switch
  SlotId next_case = no_slot;  // the arm of the same switch that this one falls into
  bool is_fallen_into = false;
};

struct Layout {
  std::vector<NodeCosts> costs;
  std::vector<Slot> slots;  // the first is the function's; each comes after the one that holds it
  std::vector<NodeId> dominators;
  std::vector<bool> awkward;  // for each node: placing it took a goto or a copy
};

Layout lay_out(Graph& graph);

}  // namespace rea::native::structure
