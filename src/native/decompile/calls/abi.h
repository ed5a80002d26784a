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
inline constexpr Location nowhere = 127;  // a register that no processor has
inline constexpr Location return_address = 254;
inline constexpr Location stack_guard = 255;
inline constexpr Location first_stack_word = 256;
constexpr bool is_on_stack(Location location) { return location >= first_stack_word; }

using Registers = std::bitset<128>;

// Which floats go in the float registers. In all but the first, no unnamed one does.
enum class FloatPassing : uint8_t {
  apart,        // each takes the next, or else goes on the stack
  leading,      // o32: only those before any integer, which take integers' places too. None if it is variadic
  back_filled,  // AAPCS: a double takes two, and a later single fills a hole. None if it is variadic
  overflowing,  // RISC-V: each takes the next, or else is passed as an integer
};

struct Abi {
  ir::Width word = 64;
  std::endian byte_order = std::endian::little;
  ir::RegisterFile registers;
  Location stack_pointer = 0;
  std::optional<Location> link_register;
  uint64_t pushed_by_call = 0;  // the bytes of a return address on the stack
  uint64_t home_area = 0;       // that a caller leaves free below the arguments on the stack
  uint64_t red_zone = 0;        // that a function may use below the stack pointer

  std::vector<Location> integer_arguments, float_arguments;
  FloatPassing float_passing = FloatPassing::apart;
  ir::Width widest_float = 64;   // that a float register takes. A wider one is passed as an integer
  bool aligns_pairs = false;     // a value of two words starts at an even register or word
  bool extends_by_sign = false;  // even an unsigned value of 32 bits fills its register so
  // A function that takes the address of its arguments saves the registers just below those on the stack.
  bool adjoins_arguments = false;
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
  std::optional<Location> global_pointer;      // holds Image::got
  std::optional<Location> own_address;         // holds the function's entry
  std::optional<uint64_t> guard_offset;        // of the stack protector's value, from the thread pointer
  std::vector<Location> system_call;           // the number, then the arguments. The result is the first integer result
  std::optional<Location> system_call_failed;  // if there is such a flag, the result is then a positive error number
  bool builds_addresses = false;               // from several numbers, or from a literal pool
  bool has_delay_slots = false;
  bool writes_parts = true;  // of an integer register, and leaves the rest as it happens to be

  uint64_t word_size() const { return word / 8U; }
  ir::Width width_of(Location location) const { return location < registers.size() ? registers[location].width : word; }
  bool is_float(Location location) const { return location < floats.size() && floats[location]; }
  bool is_big_endian() const { return byte_order == std::endian::big; }
  bool pairs_registers() const { return word == 32 && !integer_arguments.empty(); }
  bool passes_as_integer(ir::Width float_width) const { return float_width > widest_float; }
  Location float_result() const { return float_results.empty() ? nowhere : float_results[0]; }
  // Where an argument that does not fit in one location goes on.
  Location after(Location location) const {
    return !integer_arguments.empty() && location == integer_arguments.back() ? first_stack_word : location + 1;
  }
  // Whether an argument of 64 bits may be in this location and the next.
  bool starts_pair(Location location) const;
  bool is_standard_argument(Location location) const;
  std::vector<Location> arguments() const;
  std::vector<Location> results() const;
};

Abi abi_of(const Image& image, ir::RegisterFile registers);

}  // namespace rea::native::decompile
