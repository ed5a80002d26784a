#pragma once

#include "domain/artifact.h"

namespace rea {

// From the headers and symbol tables alone.
Linkage read_linkage(Bytes file, const LoadOptions& load);

}  // namespace rea
