#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "native/decompile/known/parse/tokens.h"

namespace rea::native {

// Reads an enumerator or a `sizeof`, if that is what comes next.
using NamedConstantReader = std::function<std::optional<int64_t>()>;

// Reads and evaluates arithmetic and bitwise operators, in 64 bits whatever the suffixes of the numbers.
int64_t read_constant(Tokens& tokens, const NamedConstantReader& read_named);

}  // namespace rea::native
