#pragma once

#include <string>
#include <vector>

#include "native/ir/code.h"

namespace rea::native::arm_lifting {

// Places in the register file. Those below are r0 to r12. The program counter is not in it.
enum : size_t {
  stack_pointer = 13,
  link_register,
  thread_pointer,
  flag_n,
  flag_z,
  flag_c,
  flag_v,
  first_float_flag,  // those of FPSCR, in the same order
  first_ge = first_float_flag + 4,
  first_single = first_ge + 4,
  // d0 to d15 are pairs of singles, the lower half first. Only d16 to d31 are registers of their own.
  first_upper_double = first_single + 32,
  register_count = first_upper_double + 16,
};

inline std::vector<ir::RegisterInfo> register_file() {
  std::vector<ir::RegisterInfo> file;
  const auto numbered = [&](const std::string& prefix, unsigned first, unsigned end, ir::Width width) {
    for (unsigned number = first; number < end; ++number) file.push_back({prefix + std::to_string(number), width});
  };
  numbered("r", 0, stack_pointer, 32);
  for (const char* name : {"sp", "lr", "tpidr"}) file.push_back({name, 32});
  for (const char* name : {"n", "z", "c", "v", "fn", "fz", "fc", "fv"}) file.push_back({name, 1});
  numbered("ge", 0, 4, 1);
  numbered("s", 0, 32, 32);
  numbered("d", 16, 32, 64);
  return file;
}

}  // namespace rea::native::arm_lifting
