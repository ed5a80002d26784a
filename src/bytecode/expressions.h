#pragma once

#include "bytecode/graph.h"

namespace rea::bytecode {

// Puts a value where a variable of the `declared` type was read.
void substitute(Value& use, Value value, const Type& declared);

// Turns `*&x` into `x`, and says whether the value was that.
bool read_directly(const Graph& graph, Value& value);

// Moves each value that is read once to where it is read, if no effect changes its order by that.
void rebuild_block(Graph& graph, Block& block);

}  // namespace rea::bytecode
