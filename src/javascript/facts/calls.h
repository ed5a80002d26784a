#pragma once

#include "javascript/facts/findings.h"
#include "javascript/flow/solver.h"

namespace rea::javascript {

// Reads the calls, loads, exports and uses of the platform out of a solved flow.
Findings read_findings(Solver& solver, size_t scripts, OutsideSymbols& outside);

}  // namespace rea::javascript
