#pragma once

#include "domain/pseudocode.h"
#include "native/decompile/c/tree.h"
#include "native/load/image.h"

namespace rea::native::c {

// In few tokens, with none of what only a compiler needs. Tools accept each name of a function or a global in it.
Pseudocode readable(const Image& image, const CodeIndex& index, Function function);

}  // namespace rea::native::c
