#pragma once

// What can be told of a routine's registers before it is in SSA form.

#include "native/decompile/calls/outlines.h"
#include "native/decompile/ssa/graph.h"

namespace rea::native::decompile {

// What alone can explain a `set` whose instruction gives nothing that another instruction reads.
enum class Purpose : uint8_t { none, argument, argument_or_result };

struct RegisterFlow {
  std::vector<Registers> live;  // where each block begins
  // By node. Most flags are not needed, and are never translated.
  std::vector<bool> is_needed;
  std::vector<Purpose> purposes;  // by node
};

// `runs` has the run of each block.
RegisterFlow follow_registers(const Subject& subject, const Outlines& outlines, const Routine& routine,
                              const ssa::Graph& graph, std::span<const Run* const> runs);

}  // namespace rea::native::decompile
