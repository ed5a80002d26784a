#pragma once

#include "domain/code_facts.h"
#include "dotnet/metadata/assembly.h"

namespace rea::dotnet {

// Each method that is no P/Invoke and no machine code is a function, whether or not it has a body.
CodeFacts analyze(const Assembly& assembly);

}  // namespace rea::dotnet
