#pragma once

#include "bytecode/method.h"
#include "dotnet/metadata/assembly.h"

namespace rea::dotnet {

// An instruction that cannot be read ends its path, with a limitation. Throws if the declaration cannot be read.
bytecode::Method lift_method(const Assembly& assembly, uint32_t method);

}  // namespace rea::dotnet
