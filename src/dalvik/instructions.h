#pragma once

#include <array>
#include <string_view>

#include "base/bytes.h"

namespace rea::dalvik {

// The opcodes that start or end a family, and those that stand alone.
struct Op {
  enum : uint8_t {
    nop = 0x00,
    move = 0x01,
    move_wide = 0x04,
    move_object = 0x07,
    move_result = 0x0a,
    move_result_wide = 0x0b,
    move_result_object = 0x0c,
    move_exception = 0x0d,
    return_void = 0x0e,
    return_object = 0x11,
    const_4 = 0x12,
    const_wide_16 = 0x16,
    const_string = 0x1a,
    const_string_jumbo = 0x1b,
    const_class = 0x1c,
    monitor_enter = 0x1d,
    monitor_exit = 0x1e,
    check_cast = 0x1f,
    instance_of = 0x20,
    array_length = 0x21,
    new_instance = 0x22,
    new_array = 0x23,
    filled_new_array = 0x24,
    filled_new_array_range = 0x25,
    fill_array_data = 0x26,
    throw_object = 0x27,
    goto_8 = 0x28,
    goto_32 = 0x2a,
    packed_switch = 0x2b,
    sparse_switch = 0x2c,
    cmpl_float = 0x2d,
    cmp_long = 0x31,
    if_eq = 0x32,
    if_eqz = 0x38,
    if_lez = 0x3d,
    aget = 0x44,
    aput = 0x4b,
    iget = 0x52,
    iput = 0x59,
    sget = 0x60,
    sput = 0x67,
    invoke_virtual = 0x6e,
    invoke_super = 0x6f,
    invoke_direct = 0x70,
    invoke_static = 0x71,
    invoke_interface = 0x72,
    invoke_virtual_range = 0x74,
    invoke_interface_range = 0x78,
    neg_int = 0x7b,
    int_to_long = 0x81,
    add_int = 0x90,
    add_int_2addr = 0xb0,
    add_int_lit16 = 0xd0,
    add_int_lit8 = 0xd8,
    ushr_int_lit8 = 0xe2,
    invoke_polymorphic = 0xfa,
    invoke_polymorphic_range = 0xfb,
    invoke_custom = 0xfc,
    invoke_custom_range = 0xfd,
    const_method_handle = 0xfe,
    const_method_type = 0xff,
  };
};

// What an instruction has after its registers.
enum class Operand : uint8_t { none, literal, target, string, type, field, method, call_site, handle, prototype };

struct Instruction {
  uint32_t offset = 0;  // these and `target` count 16-bit units from the start of the method
  uint32_t length = 0;
  uint8_t opcode = 0;
  Operand operand = Operand::none;
  bool is_range = false;
  uint8_t register_count = 0;
  std::array<uint16_t, 5> registers{};  // of a range, only the first
  int64_t value = 0;                    // a literal, a target or an index
  uint16_t prototype = 0;               // of invoke-polymorphic

  uint32_t reg(size_t number) const { return is_range ? registers[0] + number : registers.at(number); }
  uint32_t index() const { return static_cast<uint32_t>(value); }
  uint32_t target() const { return static_cast<uint32_t>(value); }
  uint32_t end() const { return offset + length; }
  bool is_in(uint8_t first, uint8_t last) const { return opcode >= first && opcode <= last; }

  std::string_view mnemonic() const;
  // The form that takes a list, for either form of an invoke or of filled-new-array.
  uint8_t listed_opcode() const;
  bool is_invoke() const { return operand == Operand::method || operand == Operand::call_site; }
  bool is_switch() const { return is_in(Op::packed_switch, Op::sparse_switch); }
  bool is_goto() const { return is_in(Op::goto_8, Op::goto_32); }
  bool is_branch() const { return is_in(Op::if_eq, Op::if_lez); }
  bool falls_through() const {
    return !is_goto() && opcode != Op::throw_object && !is_in(Op::return_void, Op::return_object);
  }
};

// Throws for an opcode that is not assigned, or at the end of the bytes.
Instruction decode(ByteReader& code, uint32_t offset);

}  // namespace rea::dalvik
