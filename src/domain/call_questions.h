#pragma once

#include "domain/call_trace.h"
#include "domain/unknown.h"

namespace rea {

// What the ledger asks where a trace was blocked. It names addresses alone, so that it stays the same question when a
// function is renamed.
Unknown unknown_for(const ResidualUnknown& blocked, const Subject& subject);

}  // namespace rea
