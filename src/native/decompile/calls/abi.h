#pragma once

// How one platform passes arguments and results. With a lifter, this is all that the decompiler knows of a machine.

#include <bitset>
#include <optional>
#include <vector>

#include "native/ir/code.h"
#include "native/load/image.h"

namespace rea::native::decompile {

// A register's number, or one of those below.
using Location = uint16_t;
inline constexpr Location return_address = 254;
inline constexpr Location stack_guard = 255;
inline constexpr Location first_stack_word = 256;
constexpr bool is_on_stack(Location location) { return location >= first_stack_word; }

using Registers = std::bitset<128>;

struct Abi {
  ir::Width word = 64;
  ir::RegisterFile registers;
  Location stack_pointer = 0;
  std::optional<Location> link_register;
  uint64_t pushed_by_call = 0;  // the bytes of a return address on the stack
  uint64_t home_area = 0;       // that a caller leaves free below the arguments on the stack
  uint64_t red_zone = 0;        // that a function may use below the stack pointer

  std::vector<Location> integer_arguments, float_arguments;
  // A float takes an integer's place as well as its own, and the reverse.
  bool arguments_share_places = false;
  // What only some conventions use, or only functions that the compiler saw every caller of.
  std::vector<Location> private_arguments;
  // Of fastcall, in order; thiscall has the first.
  std::vector<Location> fastcall_arguments;
  bool callee_may_pop = false;
  bool passes_unnamed_on_stack = false;
  // Tells a variadic function how many float registers are in use.
  std::optional<Location> float_count;
  // Holds the address at which a large result is to be stored, apart from the arguments.
  std::optional<Location> result_address;

  std::vector<Location> integer_results, float_results;
  std::optional<Location> extended_result;  // for floats of 80 bits
  bool returns_floats_extended = false;
  bool mixes_results = false;  // one record may come back in an integer register and a float register

  Registers preserved;
  Registers floats;
  std::vector<std::pair<Location, uint64_t>> fixed;  // what these hold at every call
  std::optional<Location> thread_pointer;
  std::optional<uint64_t> guard_offset;  // of the stack protector's value, from the thread pointer
  std::vector<Location> system_call;     // the number, then the arguments. The result is the first integer result

  uint64_t word_size() const { return word / 8U; }
  ir::Width width_of(Location location) const { return location < registers.size() ? registers[location].width : word; }
  bool is_float(Location location) const { return location < floats.size() && floats[location]; }
  bool is_standard_argument(Location location) const;
  std::vector<Location> arguments() const;
  std::vector<Location> results() const;
};

Abi abi_of(const Image& image, ir::RegisterFile registers);

}  // namespace rea::native::decompile
