#pragma once

// A method's instructions as text, for reading and for comparing.

#include "domain/function_shape.h"
#include "dotnet/code/body.h"

namespace rea::dotnet {

// The line `.locals` comes first, and a line `.try` for each clause last, each at its own address in the file.
FunctionBody list_method(const Assembly& assembly, uint32_t method);
// Empty where no instruction starts.
std::string instruction_text(const Assembly& assembly, uint32_t method, Address address);
std::vector<ConstantUse> uses_of_constant(const Assembly& assembly, uint32_t method, uint64_t value);

// Its declaration and code, with no token, offset or number that a compiler gave to a name of its own.
// `functions` is left empty.
FunctionShape shape_of(const Assembly& assembly, uint32_t method);

}  // namespace rea::dotnet
