#pragma once

// C# chooses an overload, a hidden member and the type of a box by the static type of a value, which CIL does not keep.

#include "bytecode/method.h"

namespace rea::bytecode {

// For a front end: the value, with a cast if it would otherwise read as another type.
Value exactly(Type type, Value value);
bool is_exact(const Value& value);

// For the speller: makes a value read as that type, and as none that only converts to it.
void make_exact(Value& value, const Type& type);

}  // namespace rea::bytecode
