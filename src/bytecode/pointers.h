#pragma once

#include "bytecode/method.h"

namespace rea::bytecode {

// CIL adds bytes to a pointer, where C# adds elements. Says whether the value was such a sum or difference.
bool spell_pointer_sum(Value& sum);

}  // namespace rea::bytecode
