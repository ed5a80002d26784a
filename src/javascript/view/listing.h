#pragma once

#include "domain/annotations.h"
#include "domain/pseudocode.h"
#include "javascript/view/files.h"

namespace rea::javascript {

// Shows one function of source code at a time. The arguments must outlive it.
std::unique_ptr<PseudocodeSource> open_listing(const Files& files, const CodeIndex& index,
                                               const Annotations& annotations);

}  // namespace rea::javascript
