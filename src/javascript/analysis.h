#pragma once

#include "base/progress.h"
#include "domain/annotations.h"
#include "domain/code_facts.h"
#include "javascript/sources.h"

namespace rea::javascript {

// A function's ranges are its text less that of the functions inside it. Each use of a variable of an outer function
// is a reference from the identifier to the declaration or, if that declares a function, to the function.
// Imports and channels have addresses past the files. `provider_data` is an Outline.
CodeFacts analyze(const Sources& sources, const Annotations& annotations, unsigned jobs, const Progress& progress);

}  // namespace rea::javascript
