#pragma once

#include "native/decompile/express/partition.h"
#include "native/decompile/express/schedule.h"

namespace rea::native::decompile {

// Groups each phi with those of its operands that are never needed at the same time, so that one variable holds
// them all and no copy is written. The members are the ids of nodes.
Partition coalesce(const ssa::Graph& graph, const Schedule& schedule);

}  // namespace rea::native::decompile
