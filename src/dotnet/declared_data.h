#pragma once

#include "domain/function_shape.h"
#include "dotnet/metadata/assembly.h"

namespace rea::dotnet {

// For each type, at the first byte of its row, a digest of what no method's shape has: its declaration and
// attributes, its fields and constants, and its P/Invokes. What a compiler named is left out.
std::vector<LooseData> declared_data(const Assembly& assembly, Gaps& gaps);

}  // namespace rea::dotnet
