#pragma once

// Real-mode code and data name an offset and leave the segment unsaid, so what they refer to is inferred.

#include <vector>

#include "native/arch/decoder.h"
#include "native/discover/ranges.h"

namespace rea::native {

void add_real_mode_references(const Image& image, const Instruction& instruction, std::vector<Reference>& references);

// Among the words of a stretch of data.
void add_near_pointers(const Image& image, AddressRange stretch, std::vector<Reference>& pointers);

}  // namespace rea::native
