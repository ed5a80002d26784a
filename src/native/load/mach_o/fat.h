#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace rea::native::mach_o {

struct Slice {
  std::string name;  // as Apple's tools spell the architecture: arm64, x86_64
  Bytes bytes;       // may be cut short if the file is
};

bool is_fat(Bytes file);
std::vector<Slice> read_slices(Bytes file);

// As Apple's tools spell it.
std::string cpu_name(uint32_t type, uint32_t subtype);

}  // namespace rea::native::mach_o
