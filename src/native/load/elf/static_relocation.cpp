#include "native/load/elf/static_relocation.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <map>

namespace rea::native::elf {
namespace {

using Types = std::map<uint32_t, StaticRelocation>;
using enum StaticRelocation::Subject;
using enum StaticRelocation::Origin;
using enum Field;

// Null for any other machine.
const Types* desktop_types(uint16_t machine) {
  static const Types x86_64 = {
      {R_X86_64_64, {symbol, zero, word64}},
      {R_X86_64_32, {symbol, zero}},
      {R_X86_64_32S, {symbol, zero}},
      {R_X86_64_PC32, {symbol, place}},
      {R_X86_64_PC64, {symbol, place, word64}},
      {R_X86_64_PLT32, {callee, place}},
      {R_X86_64_GOTPCREL, {slot, place}},
      {R_X86_64_GOTPCRELX, {slot, place}},
      {R_X86_64_REX_GOTPCRELX, {slot, place}},
      {R_X86_64_GOTPC32, {got, place}},
      {R_X86_64_GOTPC64, {got, place, word64}},
      {R_X86_64_GOTOFF64, {symbol, got_start, word64}},
      {R_X86_64_GOT64, {slot, got_start, word64}},
      {R_X86_64_PLTOFF64, {callee, got_start, word64}},
  };
  static const Types x86 = {
      {R_386_32, {symbol, zero}},       {R_386_PC32, {callee, place}},     {R_386_PLT32, {callee, place}},
      {R_386_GOT32, {slot, got_start}}, {R_386_GOT32X, {slot, got_start}}, {R_386_GOTOFF, {symbol, got_start}},
      {R_386_GOTPC, {got, place}},
  };
  static const Types aarch64 = {
      {R_AARCH64_ABS64, {symbol, zero, word64}},
      {R_AARCH64_ABS32, {symbol, zero}},
      {R_AARCH64_PREL64, {symbol, place, word64}},
      {R_AARCH64_PREL32, {symbol, place}},
      {R_AARCH64_CALL26, {callee, place, branch26, 2}},
      {R_AARCH64_JUMP26, {callee, place, branch26, 2}},
      {R_AARCH64_CONDBR19, {callee, place, branch19, 2}},
      {R_AARCH64_TSTBR14, {callee, place, branch14, 2}},
      {R_AARCH64_LD_PREL_LO19, {symbol, place, branch19, 2}},
      {R_AARCH64_ADR_PREL_LO21, {symbol, place, split21}},
      {R_AARCH64_ADR_PREL_PG_HI21, {symbol, page, split21, 12}},
      {R_AARCH64_ADR_PREL_PG_HI21_NC, {symbol, page, split21, 12}},
      {R_AARCH64_ADD_ABS_LO12_NC, {symbol, zero, low12}},
      {R_AARCH64_LDST8_ABS_LO12_NC, {symbol, zero, low12}},
      {R_AARCH64_LDST16_ABS_LO12_NC, {symbol, zero, low12, 1}},
      {R_AARCH64_LDST32_ABS_LO12_NC, {symbol, zero, low12, 2}},
      {R_AARCH64_LDST64_ABS_LO12_NC, {symbol, zero, low12, 3}},
      {R_AARCH64_LDST128_ABS_LO12_NC, {symbol, zero, low12, 4}},
      {R_AARCH64_ADR_GOT_PAGE, {slot, page, split21, 12}},
      {R_AARCH64_LD64_GOT_LO12_NC, {slot, zero, low12, 3}},
      {R_AARCH64_LD64_GOTPAGE_LO15, {slot, got_page, scaled15, 3}},
      {R_AARCH64_GOT_LD_PREL19, {slot, place, branch19, 2}},
      {R_AARCH64_MOVW_UABS_G0_NC, {symbol, zero, move16}},
      {R_AARCH64_MOVW_UABS_G1_NC, {symbol, zero, move16, 16}},
      {R_AARCH64_MOVW_UABS_G2_NC, {symbol, zero, move16, 32}},
      {R_AARCH64_MOVW_UABS_G3, {symbol, zero, move16, 48}},
  };
  return machine == EM_X86_64 ? &x86_64 : machine == EM_386 ? &x86 : machine == EM_AARCH64 ? &aarch64 : nullptr;
}

const Types* embedded_types(uint16_t machine) {
  static const Types mips = {
      {R_MIPS_32, {symbol, zero}},
      {R_MIPS_26, {callee, zero, branch26, 2}},
      {R_MIPS_PC16, {callee, place, mips_low, 2}},
      {R_MIPS_HI16, {symbol, zero, mips_high}},
      {R_MIPS_LO16, {symbol, zero, mips_low}},
  };
  static const Types arm = {
      {R_ARM_ABS32, {symbol, zero}},
      {R_ARM_TARGET1, {symbol, zero}},
      {R_ARM_REL32, {symbol, place}},
      {R_ARM_PREL31, {symbol, place, word31}},
      {R_ARM_GOTPC, {got, place}},
      {R_ARM_GOTOFF, {symbol, got_start}},
      {R_ARM_GOT32, {slot, got_start}},
      {R_ARM_GOT_PREL, {slot, place}},
      {R_ARM_PC24, {callee, place, branch24, 2}},
      {R_ARM_CALL, {callee, place, branch24, 2}},
      {R_ARM_JUMP24, {callee, place, branch24, 2}},
      {R_ARM_THM_PC22, {callee, place, thumb_call}},
      {R_ARM_THM_JUMP24, {callee, place, thumb_call}},
      {R_ARM_THM_JUMP19, {callee, place, thumb_branch}},
      {R_ARM_MOVW_ABS_NC, {symbol, zero, arm_half}},
      {R_ARM_MOVT_ABS, {symbol, zero, arm_half, 16}},
      {R_ARM_THM_MOVW_ABS_NC, {symbol, zero, thumb_half}},
      {R_ARM_THM_MOVT_ABS, {symbol, zero, thumb_half, 16}},
  };
  static const Types risc_v = {
      {R_RISCV_32, {symbol, zero}},
      {R_RISCV_64, {symbol, zero, word64}},
      {R_RISCV_32_PCREL, {symbol, place}},
      {R_RISCV_ADD32, {symbol, added}},
      {R_RISCV_SUB32, {symbol, taken}},
      {R_RISCV_ADD64, {symbol, added, word64}},
      {R_RISCV_SUB64, {symbol, taken, word64}},
      {R_RISCV_BRANCH, {callee, place, risc_v_b}},
      {R_RISCV_JAL, {callee, place, risc_v_j}},
      {R_RISCV_RVC_BRANCH, {callee, place, risc_v_cb}},
      {R_RISCV_RVC_JUMP, {callee, place, risc_v_cj}},
      {R_RISCV_CALL, {callee, place, risc_v_call}},
      {R_RISCV_CALL_PLT, {callee, place, risc_v_call}},
      {R_RISCV_HI20, {symbol, zero, risc_v_u}},
      {R_RISCV_LO12_I, {symbol, zero, risc_v_i}},
      {R_RISCV_LO12_S, {symbol, zero, risc_v_s}},
      {R_RISCV_PCREL_HI20, {symbol, place, risc_v_u}},
      {R_RISCV_GOT_HI20, {slot, place, risc_v_u}},
      {R_RISCV_PCREL_LO12_I, {symbol, upper_half, risc_v_i}},
      {R_RISCV_PCREL_LO12_S, {symbol, upper_half, risc_v_s}},
  };
  static const Types powerpc = {
      {R_PPC_ADDR32, {symbol, zero}},
      {R_PPC_UADDR32, {symbol, zero}},
      {R_PPC_REL32, {symbol, place}},
      {R_PPC_REL24, {callee, place, aligned26}},
      {R_PPC_LOCAL24PC, {callee, place, aligned26}},
      {R_PPC_PLTREL24, {callee, place, aligned26}},
      {R_PPC_ADDR16_LO, {symbol, zero, half}},
      {R_PPC_ADDR16_HA, {symbol, zero, high_half}},
      {R_PPC_ADDR16_HI, {symbol, zero, half, 16}},
      {R_PPC_REL16_LO, {symbol, place, half}},
      {R_PPC_REL16_HA, {symbol, place, high_half}},
      {R_PPC_GOT16, {slot, got_start, half}},
  };
  if (machine == EM_PPC) return &powerpc;
  return machine == EM_MIPS ? &mips : machine == EM_ARM ? &arm : machine == EM_RISCV ? &risc_v : nullptr;
}

const Types* types_of(uint16_t machine) {
  const Types* types = desktop_types(machine);
  return types != nullptr ? types : embedded_types(machine);
}

}  // namespace

bool StaticRelocation::is_known(uint16_t machine) { return types_of(machine) != nullptr; }

bool StaticRelocation::is_harmless(uint16_t machine, uint32_t type) {
  constexpr std::array<uint32_t, 10> risc_v{R_RISCV_RELAX, R_RISCV_ALIGN, R_RISCV_SET6,  R_RISCV_SUB6,  R_RISCV_SET8,
                                            R_RISCV_ADD8,  R_RISCV_SUB8,  R_RISCV_SET16, R_RISCV_ADD16, R_RISCV_SUB16};
  return type == 0 || (machine == EM_ARM && type == R_ARM_V4BX) || (machine == EM_MIPS && type == R_MIPS_JALR) ||
         (machine == EM_RISCV && std::ranges::find(risc_v, type) != risc_v.end());
}

std::optional<StaticRelocation> StaticRelocation::of(uint16_t machine, uint32_t type) {
  const Types* types = types_of(machine);
  return types != nullptr && types->contains(type) ? std::optional(types->at(type)) : std::nullopt;
}

uint64_t StaticRelocation::stored_addend(Bytes bytes, std::endian order) const {
  const bool is_scaled = subject == callee;
  return read_field(field, bytes, order) << (is_scaled ? shift : 0);
}

void StaticRelocation::apply(std::span<uint8_t> bytes, std::endian order, Address at, Address target,
                             Address got_address) const {
  constexpr uint64_t in_page = 0xfff;
  uint64_t value = target.value;
  if (origin == place) value -= at.value;
  if (origin == page) value = (value & ~in_page) - (at.value & ~in_page);
  if (origin == got_start) value -= got_address.value;
  if (origin == got_page) value -= got_address.value & ~in_page;
  if (origin == added) value += read_field(field, bytes, order);
  if (origin == taken) value = read_field(field, bytes, order) - value;
  if (field == low12) value &= in_page;
  write_field(field, bytes, order, value >> shift);
}

}  // namespace rea::native::elf
