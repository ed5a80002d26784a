#pragma once

#include "native/decompile/calls/outlines.h"

namespace rea::native::decompile {

// Of the registers that may hold both a result and an argument, those whose value on entry the function may read, or
// plainly pass to a callee. Its draft would show no others, and costs four times as much to make.
Registers possible_entry_reads(const Subject& subject, const Outlines& outlines, FunctionRow function);

}  // namespace rea::native::decompile
