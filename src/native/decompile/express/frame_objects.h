#pragma once

#include "native/decompile/express/typing.h"

namespace rea::native::decompile {

// Divides the part of the frame that stays in memory into variables, in order of offset. An object begins where an
// address is taken, and takes in the slots after it until one looks like a variable of its own.
std::vector<c::Variable> frame_objects(const Subject& subject, const Draft& draft, const TraitTable& traits,
                                       Typing& typing, c::TypeTable& types);

}  // namespace rea::native::decompile
