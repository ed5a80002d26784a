#pragma once

#include "domain/code_index.h"
#include "domain/registered_functions.h"
#include "native/load/image.h"

namespace rea::native {

// Follows what the library does as its host loads it (see walk.h). Each kind of host has its reader here.
RegisteredFunctions read_registrations(const Image& image, const CodeIndex& index);

}  // namespace rea::native
