#pragma once

#include "domain/artifact.h"

namespace rea {

// From the headers and symbol tables alone.
Linkage read_linkage(Bytes file, const LoadOptions& load);
// The assemblies that it refers to, and among its exports, each word of the names that it declares.
Linkage read_assembly_linkage(Bytes file);

}  // namespace rea
