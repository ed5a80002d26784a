#pragma once

// One instruction in terms that no architecture owns. It says where control goes, which memory is touched, and
// enough of the arithmetic to follow addresses and switch indexes. It is not a semantics: most instructions are
// `other`, and only say what they read and overwrite.

#include <cstdint>

#include "base/address.h"

namespace rea::native {

// A general register at its full width, numbered below 32 by the decoder.
using Register = uint8_t;
using RegisterSet = uint64_t;

inline constexpr Register flags_register = 32;
inline constexpr Register no_register = 63;

constexpr RegisterSet only(Register reg) { return reg == no_register ? 0 : RegisterSet{1} << reg; }
constexpr RegisterSet register_range(Register first, Register last) { return (only(last) << 1) - only(first); }

// base + (index << shift) + displacement. One relative to the program counter is given as absolute.
struct Sum {
  int64_t displacement = 0;
  Register base = no_register;
  Register index = no_register;
  uint8_t shift = 0;
  bool index_is_signed = false;
  bool is_address = false;  // the encoding shows that the displacement is an address rather than a number
  bool adds_pc = false;     // the displacement comes from the program counter, and a register may hold an offset
};

enum class Control : uint8_t { next, call, jump, branch, return_, trap };

// When a branch is taken. Only unsigned order bounds a table.
enum class Condition : uint8_t { other, above, above_or_equal, below, below_or_equal };

// Whether the instruction after a transfer runs before control moves.
enum class DelaySlot : uint8_t { none, always, if_taken };

enum class Access : uint8_t { none, read, write };

// The input is the register `source` if there is one, else memory if it is read, else `immediate`.
enum class Operation : uint8_t {
  other,
  move,          // destination = input
  add,           // destination += input
  sum,           // destination = sum
  anchor,        // destination = immediate, which later instructions add offsets to: a page, or the program counter
  mask,          // destination = source & immediate
  insert,        // the 16 bits of destination that start at sum.shift = those of immediate
  store,         // memory = input
  push,          // the new top of the stack = input
  upper,         // destination = immediate, the upper part of a number that may be an address
  set_bits,      // destination = source | immediate
  shift_right,   // destination = source >> immediate
  table_branch,  // control goes to the end of the instruction + 2 * input
};

struct Instruction {
  Address address;
  Address target;  // of a direct call, jump or branch; an indirect one goes to the input, or to the sum
  int64_t immediate = 0;
  Sum sum;  // the address of memory, if there is an access
  RegisterSet reads = 0;
  RegisterSet writes = 0;
  int32_t stack_growth = 0;  // as a side effect: by a push, a pop or a written-back base
  uint8_t length = 0;
  uint8_t width = 8;       // of the result, in bytes
  uint8_t input_size = 8;  // or the size of what is stored
  Control control = Control::next;
  Condition condition = Condition::other;
  Operation operation = Operation::other;
  Access access = Access::none;
  Register destination = no_register;
  Register source = no_register;
  Register against = no_register;  // what the input is compared with, if that is not `immediate`
  DelaySlot delay_slot = DelaySlot::none;
  // Not zero if it runs only under a condition. Those under the same one have the same number, and opposite
  // conditions differ in the lowest bit alone.
  uint8_t predicate = 0;
  uint8_t if_then = 0;  // Thumb's state for the next instruction
  bool has_immediate : 1 = false;
  bool sign_extends : 1 = false;
  bool compares : 1 = false;  // the flags, or else the destination, tell how the input stood to `immediate`
  bool is_indirect : 1 = false;
  bool is_padding : 1 = false;
  bool is_marker : 1 = false;    // only allows an indirect transfer to land here
  bool is_unusual : 1 = false;   // compilers do not emit it, so it hints that data is being read as code
  bool is_literal : 1 = false;   // it loads a constant that lies among the code
  bool changes_set : 1 = false;  // the target is Thumb code if this is ARM code, and the reverse

  Address end() const { return address + length; }
  // A call aside.
  bool falls_through() const { return control == Control::next || control == Control::branch || predicate != 0; }
};

constexpr uint64_t truncated(uint64_t value, unsigned size) {
  return size >= 8 ? value : value & ((uint64_t{1} << (8 * size)) - 1);
}

constexpr int64_t sign_extended(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

}  // namespace rea::native
