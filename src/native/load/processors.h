#pragma once

// The processors whose code can be loaded with no header to describe it, and what such code shows of itself.

#include <string_view>

#include "native/load/image.h"

namespace rea::native {

struct Processor {
  std::string_view name;
  Architecture architecture = Architecture::other;
  DataModel data_model;
  uint8_t address_bits = 32;
  uint8_t float_argument_size = 0;  // in its usual convention
};

// By any of its usual names. Two have no decoder: 6502, which is for other engines, and data, which is no code.
const Processor* processor_named(std::string_view name);
std::string processor_names();

// Sets the architecture, the data model and the convention.
void assume_processor(Image& image, const Processor& processor);

// Moves the bit that marks Thumb code out of the entries, and looks for `gp` in the code where no header gives it.
void complete_for_processor(Image& image);

}  // namespace rea::native
