#pragma once

#include <memory>

#include "native/load/format_reader.h"

namespace rea::native {

// Marks the linker's stubs, which lie among the code, and gives the decoder that knows the image's base registers.
std::shared_ptr<const Decoder> complete_powerpc(Image& image);

}  // namespace rea::native
