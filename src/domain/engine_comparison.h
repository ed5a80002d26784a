#pragma once

#include "domain/function_comparison.h"

namespace rea {

// Two providers' dossiers of the same bytes. Each engine spells instructions and C in its own way, so what is
// compared is what they found, by address.
Answer<FunctionComparison> compare_engines(const Evidence& left, const Evidence& right);

}  // namespace rea
