#include "native/load/elf/static_relocation.h"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

namespace rea::native::elf {
namespace {

uint32_t with_bits(uint32_t instruction, uint64_t value, unsigned first, unsigned count) {
  const uint32_t mask = ((1U << count) - 1) << first;
  return (instruction & ~mask) | (static_cast<uint32_t>(value << first) & mask);
}

uint32_t with_split_immediate(uint32_t instruction, uint64_t value) {
  return with_bits(with_bits(instruction, value, 29, 2), value >> 2, 5, 19);
}

}  // namespace

bool StaticRelocation::is_known(uint16_t machine, std::endian order) {
  if (order == std::endian::big) return machine == EM_PPC;
  return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

std::optional<StaticRelocation> StaticRelocation::of(uint16_t machine, uint32_t type) {
  using Types = std::map<uint32_t, StaticRelocation>;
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
  static const Types powerpc = {
      {R_PPC_ADDR32, {symbol, zero, big_word}},
      {R_PPC_UADDR32, {symbol, zero, big_word}},
      {R_PPC_REL32, {symbol, place, big_word}},
      {R_PPC_REL24, {callee, place, big_branch}},
      {R_PPC_LOCAL24PC, {callee, place, big_branch}},
      {R_PPC_PLTREL24, {callee, place, big_branch}},
      {R_PPC_ADDR16_LO, {symbol, zero, lower_half}},
      {R_PPC_ADDR16_HA, {symbol, zero, upper_half}},
      {R_PPC_ADDR16_HI, {symbol, zero, plain_upper_half}},
      {R_PPC_REL16_LO, {symbol, place, lower_half}},
      {R_PPC_REL16_HA, {symbol, place, upper_half}},
      {R_PPC_GOT16, {slot, got_start, lower_half}},
  };
  const Types& types = machine == EM_X86_64 ? x86_64 : machine == EM_386 ? x86 : machine == EM_PPC ? powerpc : aarch64;
  const auto found = types.find(type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

void StaticRelocation::apply(std::span<uint8_t> bytes, Address at, Address target, Address got_address) const {
  constexpr uint64_t in_page = 0xfff;
  uint64_t value = target.value;
  if (origin == place) value -= at.value;
  if (origin == page) value = (value & ~in_page) - (at.value & ~in_page);
  if (origin == got_start) value -= got_address.value;
  if (origin == got_page) value -= got_address.value & ~in_page;
  if (field == low12) value &= in_page;
  value >>= shift;

  uint32_t old = 0;
  std::memcpy(&old, bytes.data(), std::min(size(), sizeof old));
  switch (field) {
    case word32:
    case word64:
      break;
    case split21:
      value = with_split_immediate(old, value);
      break;
    case low12:
    case scaled15:
      value = with_bits(old, value, 10, 12);
      break;
    case branch26:
      value = with_bits(old, value, 0, 26);
      break;
    case branch19:
      value = with_bits(old, value, 5, 19);
      break;
    case branch14:
      value = with_bits(old, value, 5, 14);
      break;
    case move16:
      value = with_bits(old, value, 5, 16);
      break;
    case big_word:
      value = std::byteswap(static_cast<uint32_t>(value));
      break;
    case big_branch:
      value = std::byteswap(with_bits(std::byteswap(old), value >> 2, 2, 24));
      break;
    case upper_half:
      value += 0x8000;
      [[fallthrough]];
    case plain_upper_half:
      value >>= 16;
      [[fallthrough]];
    case lower_half:
      value = std::byteswap(static_cast<uint16_t>(value));
      break;
  }
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(bytes.data(), &value, size());
}

}  // namespace rea::native::elf
