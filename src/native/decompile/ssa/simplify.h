#pragma once

#include <functional>
#include <unordered_map>

#include "native/decompile/ssa/graph.h"

namespace rea::native::ssa {

// What stands in for a node, or null. It is shown a node whose operands have been rewritten, unless it is a phi.
using Substitute = std::function<Value(Value)>;
using Replacements = std::unordered_map<Value, Value>;

// Rewrites every use. A pinned node that is replaced leaves its block. True if anything changed.
bool rewrite(Graph& graph, const Substitute& substitute);
// A replacement is rewritten in its turn, so it must not depend on what it replaces.
bool replace(Graph& graph, const Replacements& replacements);

void remove_dead_code(Graph& graph);
// Removes needless phis, blocks and dead code, applying `substitute` too, until nothing changes.
void simplify(Graph& graph, const Substitute& substitute = {});

}  // namespace rea::native::ssa
