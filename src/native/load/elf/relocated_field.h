#pragma once

// Where in a word or an instruction a relocation puts its number.

#include <bit>
#include <span>

#include "base/bytes.h"

namespace rea::native::elf {

enum class Field : uint8_t {
  word32,
  word64,
  // AArch64
  split21,
  low12,
  scaled15,
  branch26,
  branch19,
  branch14,
  move16,
  // MIPS
  mips_high,
  mips_low,
  // PowerPC
  half,
  high_half,
  aligned26,
  // ARM
  word31,
  branch24,
  arm_half,
  thumb_half,
  thumb_call,
  thumb_branch,
  // RISC-V, by the names of its formats. A call is a U and then an I.
  risc_v_u,
  risc_v_i,
  risc_v_s,
  risc_v_b,
  risc_v_j,
  risc_v_cb,
  risc_v_cj,
  risc_v_call,
};

size_t size_of(Field field);
// `bytes` is as long as the field. An instruction's number is signed.
uint64_t read_field(Field field, Bytes bytes, std::endian order);
void write_field(Field field, std::span<uint8_t> bytes, std::endian order, uint64_t value);

}  // namespace rea::native::elf
