#pragma once

#include "native/decompile/calls/interfaces.h"

namespace rea::native::decompile {

// Gives a draft's entry, calls and returns just the values that their signatures call for. After it, an `entry` node
// is a whole parameter, and a call whose result is one C scalar is itself that value.
void bind_signatures(const Subject& subject, const Interfaces& interfaces, Draft& draft);

// Whether several results are the halves of one integer.
bool is_double_word(const Abi& abi, const Signature& signature);

}  // namespace rea::native::decompile
