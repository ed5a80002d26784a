#include "native/load/unwind/frame_state.h"

namespace rea::native {
namespace {

// DW_CFA opcodes. The first three hold an operand in their low six bits.
enum Opcode : uint8_t {
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
  nop = 0x00,
  advance_loc1 = 0x02,
  advance_loc2 = 0x03,
  advance_loc4 = 0x04,
  offset_extended = 0x05,
  restore_extended = 0x06,
  undefined = 0x07,
  same_value = 0x08,
  in_register = 0x09,
  remember_state = 0x0a,
  def_cfa = 0x0c,
  def_cfa_register = 0x0d,
  def_cfa_offset = 0x0e,
  def_cfa_expression = 0x0f,
  expression = 0x10,
  offset_extended_sf = 0x11,
  def_cfa_sf = 0x12,
  def_cfa_offset_sf = 0x13,
  negate_ra_state = 0x2d,
  args_size = 0x2e,
};

}  // namespace

void FrameState::run_to_first_advance(Bytes instructions) {
  ByteReader code(instructions, "call frame instructions");
  while (!code.at_end() && step(code)) {
  }
}

bool FrameState::step(ByteReader& code) {
  const uint8_t opcode = code.u8();
  const uint8_t operand = opcode & 0x3f;
  const auto scaled = [&] { return static_cast<uint64_t>(code.sleb128()) * static_cast<uint64_t>(data_alignment_); };
  switch (opcode >= advance_loc ? opcode & 0xc0 : opcode) {
    case advance_loc:
      return operand == 0;
    case advance_loc1:
    case advance_loc2:
    case advance_loc4:
      return code.word(size_t{1} << (opcode - advance_loc1)) == 0;
    case offset:
      save(operand);
      code.uleb128();
      return true;
    case offset_extended:
    case offset_extended_sf:
      save(code.uleb128());
      code.uleb128();
      return true;
    case expression:
      save(code.uleb128());
      code.take(code.uleb128());
      return true;
    case def_cfa:
    case def_cfa_sf:
      base_register_ = code.uleb128();
      base_offset_ = opcode == def_cfa ? code.uleb128() : scaled();
      return true;
    case def_cfa_register:
      base_register_ = code.uleb128();
      return true;
    case def_cfa_offset:
    case def_cfa_offset_sf:
      base_offset_ = opcode == def_cfa_offset ? code.uleb128() : scaled();
      return true;
    case def_cfa_expression:
      base_register_.reset();
      code.take(code.uleb128());
      return true;
    case in_register:
      code.uleb128();
      [[fallthrough]];
    case restore_extended:
    case undefined:
    case same_value:
    case args_size:
      code.uleb128();
      return true;
    case nop:
    case restore:
    case remember_state:
    case negate_ra_state:
      return true;
    default:
      return false;
  }
}

bool FrameState::has_frame() const {
  if (saves_registers_) return architecture_ != Architecture::other;
  // On entry the frame's address is the stack pointer, plus the return address where a call pushes one.
  switch (architecture_) {
    case Architecture::x86_64:
      return base_register_ != 7 || base_offset_ != 8;
    case Architecture::x86:
      return base_register_ != 4 || base_offset_ != 4;
    case Architecture::aarch64:
      return base_register_ != 31 || base_offset_ != 0;
    case Architecture::arm:
    case Architecture::mips:
    case Architecture::riscv32:
    case Architecture::riscv64:
    case Architecture::ppc:
      return base_offset_ != 0;
    default:
      return false;
  }
}

}  // namespace rea::native
