#pragma once

#include <string>
#include <vector>

#include "native/ir/code.h"

namespace rea::native::riscv_lifting {

// Places in the register file. The first 32 are x0 to x31, of which `zero` is never read or written.
enum : size_t { return_address = 1, stack_pointer, first_float = 32 };

inline std::vector<ir::RegisterInfo> register_file(ir::Width word) {
  std::vector<ir::RegisterInfo> file;
  const auto numbered = [&](const std::string& prefix, unsigned first, unsigned end, ir::Width width) {
    for (unsigned number = first; number < end; ++number) file.push_back({prefix + std::to_string(number), width});
  };
  for (const char* name : {"zero", "ra", "sp", "gp", "tp"}) file.push_back({name, word});
  numbered("t", 0, 3, word);
  numbered("s", 0, 2, word);
  numbered("a", 0, 8, word);
  numbered("s", 2, 12, word);
  numbered("t", 3, 7, word);
  numbered("ft", 0, 8, 64);
  numbered("fs", 0, 2, 64);
  numbered("fa", 0, 8, 64);
  numbered("fs", 2, 12, 64);
  numbered("ft", 8, 12, 64);
  return file;
}

}  // namespace rea::native::riscv_lifting
