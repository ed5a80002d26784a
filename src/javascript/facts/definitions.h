#pragma once

#include "javascript/facts/findings.h"
#include "javascript/outline.h"
#include "javascript/script.h"
#include "javascript/source_map.h"

namespace rea::javascript {

struct Definitions {
  CodeFacts facts;
  std::vector<FunctionOutline> outline;
};

// The functions, variables and strings of one script, with what the value flow found in it. `map` may be null.
Definitions read_definitions(const Script& script, const SourceMap* map, const Findings& findings);

}  // namespace rea::javascript
