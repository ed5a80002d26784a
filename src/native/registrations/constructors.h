#pragma once

#include "domain/code_index.h"
#include "native/load/image.h"

namespace rea::native::registrations {

// The functions that set up a library's variables before its host calls it, in order.
std::vector<Address> constructors_of(const Image& image, const CodeIndex& index);

}  // namespace rea::native::registrations
