#pragma once

// A Cortex-M starts from a table: the first stack pointer, then the Thumb address of a handler for each exception.
// Nothing marks it, so it is known only by its shape.

#include <optional>
#include <vector>

#include "native/load/image.h"

namespace rea::native::firmware {

struct VectorTable {
  AddressRange range;
  Address stack_top;
  std::vector<Place> handlers;  // each once, the reset handler first, without the Thumb bit
};

// A bootloader and its application have one each.
std::vector<VectorTable> find_vector_tables(const Image& image);

// Where raw bytes must lie for a table at their start to make sense. Nothing if they start with none.
std::optional<Address> base_from_vector_table(Bytes file);

}  // namespace rea::native::firmware
