#pragma once

// On values that mean what their language means by them: see spelling.cpp.

#include "bytecode/values.h"

namespace rea::bytecode {

// Where neither operand is NaN.
Op opposite(Op comparison);
// A test that holds just when this one does not.
Value negated(Value test);
// Makes a test of a number or a reference.
void make_test(Value& value);
// Turns a choice with `true` or `false` in it into && or ||.
void shorten_choice(Value& choice);
// The same bits as another type of integer.
void force(Value& value, const Type& type);
// As it must be written where a `type` is expected.
void convert(Value& value, const Type& type, Style style);

}  // namespace rea::bytecode
