#pragma once

#include "native/decompile/draft.h"

namespace rea::native::decompile {

// From a bound and simplified graph to C.
void express(const Subject& subject, Draft& draft, const Signature& signature, c::Function& function);

}  // namespace rea::native::decompile
