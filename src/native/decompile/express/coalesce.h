#pragma once

#include "native/decompile/express/partition.h"
#include "native/decompile/express/schedule.h"
#include "native/decompile/ssa/renamer.h"

namespace rea::native::decompile {

struct Coalescing {
  Partition groups;                // of the ids of nodes
  std::vector<ssa::Value> values;  // that meet at a phi
  std::vector<ssa::Bitset> live;   // by block, where it begins; none if there were too many to follow

  std::vector<ssa::Value> live_at(const ssa::Block* block) const;
};

// Groups each phi with those of its operands that are never needed at the same time, so that one variable holds
// them all and no copy is written.
Coalescing coalesce(const ssa::Graph& graph, const Schedule& schedule);

}  // namespace rea::native::decompile
