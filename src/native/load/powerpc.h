#pragma once

#include <memory>

#include "native/load/format_reader.h"

namespace rea::native {

// Marks the linker's stubs, which lie among the code, and gives the decoder that knows the image's base registers.
std::shared_ptr<const Decoder> complete_powerpc(Image& image);

// The routines that save and restore registers for compact code have an entry for each register, and each entry runs
// into the next. Their code is the same everywhere, so they can be named as the ABI names them.
std::vector<SymbolFacts> find_register_routines(const Image& image);

}  // namespace rea::native
