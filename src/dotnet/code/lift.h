#pragma once

#include "bytecode/method.h"
#include "domain/code_index.h"
#include "dotnet/code/namesakes.h"

namespace rea::dotnet {

// An instruction that cannot be read ends its path, with a limitation. Throws if the declaration cannot be read.
// `index` has the names that an analyst gave, and may be null.
bytecode::Method lift_method(const Assembly& assembly, const Namesakes& namesakes, const CodeIndex* index,
                             uint32_t method);

}  // namespace rea::dotnet
