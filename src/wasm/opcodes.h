#pragma once

#include <cstdint>
#include <string>

namespace rea::wasm {

// The instructions that some code treats apart. One with a prefix byte has that above its twelve low bits.
// clang-format off
enum class Code : uint32_t {
  unreachable = 0x00, nop, block, loop, if_, else_, try_, catch_, throw_, rethrow, throw_ref, end,
  br, br_if, br_table, return_, call, call_indirect, return_call, return_call_indirect, call_ref, return_call_ref,
  delegate = 0x18, catch_all, drop, select, typed_select, try_table = 0x1f,
  local_get, local_set, local_tee, global_get, global_set, table_get, table_set,
  i32_const = 0x41, i64_const, f32_const, f64_const,
  i32_add = 0x6a, i32_sub, i32_mul, i64_add = 0x7c, i64_sub, i64_mul, i32_wrap_i64 = 0xa7,
  ref_null = 0xd0, ref_is_null, ref_func, ref_eq, ref_as_non_null, br_on_null, br_on_non_null,
  struct_new = 0xfb000, array_new_fixed = 0xfb008, array_new_data, array_init_data = 0xfb012,
  ref_test = 0xfb014, ref_test_null, ref_cast, ref_cast_null, br_on_cast, br_on_cast_fail,
  memory_init = 0xfc008, data_drop, memory_copy, memory_fill,
  table_init, elem_drop, table_copy, table_grow, table_size, table_fill,
};

// What follows the opcode.
enum class Immediate : uint8_t {
  none, one_index, two_indexes, block_type, try_table, label, label_table, cast_branch, heap_type, value_types,
  integer, float32, float64, vector, lane, memory, memory_lane, reserved,
};
// clang-format on

struct Opcode {
  Code code = Code::unreachable;
  std::string name;
  Immediate immediate = Immediate::none;
  // What it takes from the stack and gives, beyond what its immediates decide.
  uint8_t pops = 0;
  char result = 0;  // i32, l for i64, f32, d for f64, v128, ? for any other, or 0 for none
  uint8_t access_size = 0;
  bool writes_memory = false;

  // "add" of "i32.add".
  std::string_view operation() const { return std::string_view(name).substr(name.find('.') + 1); }
};

constexpr bool is_prefix(uint8_t byte) { return byte >= 0xfb && byte <= 0xfe; }
// Null if there is none. `prefix` is zero for an opcode of one byte.
const Opcode* find_opcode(uint8_t prefix, uint32_t number);

}  // namespace rea::wasm
