#pragma once

#include <string>
#include <vector>

#include "native/ir/code.h"

namespace rea::native::mips_lifting {

// Places in the register file. The first 32 are the general registers, of which `zero` is never read or written.
enum : size_t {
  return_address = 31,
  hi,
  lo,
  thread_pointer,
  rounding,
  first_condition,
  first_float = first_condition + 8
};
// A register of 64 bits holds an even float register and, in its upper half, the odd one after it.
constexpr size_t float_pair(size_t number) { return first_float + number / 2; }

inline std::vector<ir::RegisterInfo> register_file() {
  std::vector<ir::RegisterInfo> file;
  for (const char* name :
       {"zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "t7", "s0", "s1",
        "s2",   "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp", "ra", "hi", "lo", "ulr"}) {
    file.push_back({name, 32});
  }
  file.push_back({"rounding", 8});  // an ir::Rounding
  for (unsigned number = 0; number < 8; ++number) file.push_back({"fcc" + std::to_string(number), 1});
  for (unsigned number = 0; number < 32; number += 2) file.push_back({"f" + std::to_string(number), 64});
  return file;
}

}  // namespace rea::native::mips_lifting
