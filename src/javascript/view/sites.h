#pragma once

// The code at one place, found with no parsing.

#include "domain/program.h"
#include "javascript/view/files.h"

namespace rea::javascript {

// Its line or, where that is long, the call or expression around it.
std::string text_at(const Sources& sources, Address site);

std::vector<ConstantUse> uses_of_number(const Files& files, const FunctionFacts& function, uint64_t value);

}  // namespace rea::javascript
