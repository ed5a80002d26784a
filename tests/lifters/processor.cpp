#include "processor.h"

#include "native/arch/encoding.h"
#include "native/lift/lifter.h"

namespace rea::native::check {
namespace {

Slots x86_slots(bool is_64_bit) {
  Slots slots{{"cf", {UC_X86_REG_EFLAGS, 0}}, {"pf", {UC_X86_REG_EFLAGS, 2}},  {"zf", {UC_X86_REG_EFLAGS, 6}},
              {"sf", {UC_X86_REG_EFLAGS, 7}}, {"df", {UC_X86_REG_EFLAGS, 10}}, {"of", {UC_X86_REG_EFLAGS, 11}},
              {"c0", {UC_X86_REG_FPSW, 8}},   {"c2", {UC_X86_REG_FPSW, 10}},   {"c3", {UC_X86_REG_FPSW, 14}},
              {"fcw", {UC_X86_REG_FPCW}},     {"eax", {UC_X86_REG_EAX}},       {"ecx", {UC_X86_REG_ECX}},
              {"edx", {UC_X86_REG_EDX}},      {"ebx", {UC_X86_REG_EBX}},       {"esp", {UC_X86_REG_ESP}},
              {"ebp", {UC_X86_REG_EBP}},      {"esi", {UC_X86_REG_ESI}},       {"edi", {UC_X86_REG_EDI}},
              {"rax", {UC_X86_REG_RAX}},      {"rcx", {UC_X86_REG_RCX}},       {"rdx", {UC_X86_REG_RDX}},
              {"rbx", {UC_X86_REG_RBX}},      {"rsp", {UC_X86_REG_RSP}},       {"rbp", {UC_X86_REG_RBP}},
              {"rsi", {UC_X86_REG_RSI}},      {"rdi", {UC_X86_REG_RDI}}};
  if (is_64_bit) slots.insert({{"fs_base", {UC_X86_REG_FS_BASE}}, {"gs_base", {UC_X86_REG_GS_BASE}}});
  for (int number = 0; number < 8; ++number) {
    slots["r" + std::to_string(number + 8)] = {UC_X86_REG_R8 + number};
    slots["st" + std::to_string(number)] = {UC_X86_REG_ST0 + number};
  }
  for (int number = 0; number < 16; ++number) {
    for (unsigned part = 0; part < 4; ++part) {
      slots["ymm" + std::to_string(number) + '.' + std::to_string(part)] = {UC_X86_REG_YMM0 + number, 64 * part};
    }
  }
  return slots;
}

Slots aarch64_slots() {
  Slots slots{{"n", {UC_ARM64_REG_NZCV, 31}}, {"z", {UC_ARM64_REG_NZCV, 30}},     {"c", {UC_ARM64_REG_NZCV, 29}},
              {"v", {UC_ARM64_REG_NZCV, 28}}, {"x29", {UC_ARM64_REG_X29}},        {"x30", {UC_ARM64_REG_X30}},
              {"sp", {UC_ARM64_REG_SP}},      {"tpidr", {UC_ARM64_REG_TPIDR_EL0}}};
  for (int number = 0; number < 32; ++number) {
    if (number < 29) slots["x" + std::to_string(number)] = {UC_ARM64_REG_X0 + number};
    slots["v" + std::to_string(number) + ".0"] = {UC_ARM64_REG_Q0 + number, 0};
    slots["v" + std::to_string(number) + ".1"] = {UC_ARM64_REG_Q0 + number, 64};
  }
  return slots;
}

std::optional<uint32_t> aarch64_reservation(uint32_t word, bool /*is_thumb*/) {
  const bool is_store = (word & 0x3fe00000) == 0x08000000 || (word & 0xbfe00000) == 0x88200000;
  return is_store ? std::optional(word | 0x005f7c1f) : std::nullopt;
}

// A Thumb instruction has its first half in the lower bits here.
std::optional<uint32_t> arm_reservation(uint32_t word, bool is_thumb) {
  const Encoding store(word);
  if (!is_thumb)
    return store.matches(0x0f900ff0, 0x01800f90) ? std::optional((word & 0x006f0000) | 0xe1900f9f) : std::nullopt;
  if (store.matches(0xfff0, 0xe840)) return (word & 0x00ff000f) | 0x0f00e850;
  if (!store.matches(0x0040fff0, 0x0040e8c0)) return std::nullopt;
  return (word & 0x00f0000f) | (store.bits(21, 20) == 3 ? 0x010fe8d0 : 0x0f0fe8d0);
}

Emulated arm() {
  Emulated arm{UC_ARCH_ARM, UC_MODE_ARM, UC_CPU_ARM_MAX, UC_ARM_REG_PC};
  arm.slots = {{"sp", {UC_ARM_REG_SP}}, {"lr", {UC_ARM_REG_LR}}, {"tpidr", {UC_ARM_REG_C13_C0_3}}};
  for (unsigned flag = 0; flag < 4; ++flag) {
    arm.slots[{"nzcv"[flag]}] = {UC_ARM_REG_APSR, 31 - flag};
    arm.slots[{'f', "nzcv"[flag]}] = {UC_ARM_REG_FPSCR, 31 - flag};
    arm.slots["ge" + std::to_string(flag)] = {UC_ARM_REG_APSR, 16 + flag};
  }
  for (int number = 0; number < 32; ++number) {
    if (number < 13) arm.slots["r" + std::to_string(number)] = {UC_ARM_REG_R0 + number};
    arm.slots["s" + std::to_string(number)] = {UC_ARM_REG_S0 + number};
    arm.slots["d" + std::to_string(number)] = {UC_ARM_REG_D0 + number};
  }
  arm.settings = {{UC_ARM_REG_FPEXC, 1 << 30}};
  arm.reservation = arm_reservation;
  return arm;
}

Emulated mips(ir::RegisterFile registers, std::endian order) {
  Emulated mips{UC_ARCH_MIPS, UC_MODE_MIPS32 | (order == std::endian::big ? UC_MODE_BIG_ENDIAN : 0), UC_CPU_MIPS32_74KF,
                UC_MIPS_REG_PC};
  constexpr int control = ~16;
  mips.slots = {{"hi", {UC_MIPS_REG_HI}},
                {"lo", {UC_MIPS_REG_LO}},
                {"ulr", {UC_MIPS_REG_CP0_USERLOCAL}},
                {"rounding", {control, 0, true}}};
  for (int number = 1; number < 32; ++number) mips.slots[registers[number].name] = {UC_MIPS_REG_0 + number};
  for (unsigned flag = 0; flag < 8; ++flag)
    mips.slots["fcc" + std::to_string(flag)] = {control, flag == 0 ? 23 : 24 + flag};
  for (int pair = 0; pair < 16; ++pair) {
    mips.slots["f" + std::to_string(2 * pair)] = {~pair};
    mips.fill.push_back(0xd4000000 | pair << 17 | (spill_area + 8 * pair));   // ldc1
    mips.spill.push_back(0xf4000000 | pair << 17 | (spill_area + 8 * pair));  // sdc1
  }
  const uint32_t place = spill_area + 8 * ~control + (order == std::endian::big ? 4 : 0);
  mips.fill.insert(mips.fill.end(), {0x8c010000 | place, 0x44c1f800});    // lw at; ctc1 at, $31
  mips.spill.insert(mips.spill.end(), {0x4441f800, 0xac010000 | place});  // cfc1 at, $31; sw at
  mips.settings = {{UC_MIPS_REG_CP0_STATUS, 1 << 29}};
  mips.reservation = [](uint32_t word, bool) {
    return word >> 26 == 0x38 ? std::optional((word & 0x03e0ffff) | 0xc0010000) : std::nullopt;
  };
  return mips;
}

Emulated riscv(ir::RegisterFile registers, bool is_64_bit) {
  Emulated riscv{UC_ARCH_RISCV, is_64_bit ? UC_MODE_RISCV64 : UC_MODE_RISCV32, UC_CPU_RISCV64_ANY, UC_RISCV_REG_PC};
  riscv.fill = riscv.spill = {spill_area | 0xb7};  // lui ra
  for (int number = 0; number < 32; ++number) {
    if (number != 0) riscv.slots[registers[number].name] = {UC_RISCV_REG_X0 + number};
    riscv.slots[registers[32 + number].name] = {~number};
    riscv.fill.push_back(0xb007 | number << 7 | 8 * number << 20);                           // fld
    riscv.spill.push_back(0xb027 | number << 20 | 8 * number % 32 << 7 | number / 4 << 25);  // fsd
  }
  riscv.settings = {{UC_RISCV_REG_MSTATUS, 0x6000}};
  riscv.reservation = [](uint32_t word, bool) {
    return (word & 0xf800007f) == 0x1800002f ? std::optional((word & 0x000ff07f) | 0x10000080) : std::nullopt;
  };
  return riscv;
}

}  // namespace

Emulated emulated_as(const Image& image) {
  const ir::RegisterFile registers = lifter_for(image)->registers();
  switch (image.architecture) {
    case Architecture::x86_64:
      return {UC_ARCH_X86, UC_MODE_64, UC_CPU_X86_BROADWELL, UC_X86_REG_RIP, x86_slots(true)};
    case Architecture::x86:
      return {UC_ARCH_X86, UC_MODE_32, UC_CPU_X86_BROADWELL, UC_X86_REG_EIP, x86_slots(false)};
    case Architecture::aarch64:
      return {UC_ARCH_ARM64,      UC_MODE_ARM, UC_CPU_ARM64_MAX, UC_ARM64_REG_PC, aarch64_slots(), {}, {}, {},
              aarch64_reservation};
    case Architecture::arm:
      return arm();
    case Architecture::mips:
      return mips(registers, image.data_model.byte_order);
    default:
      return riscv(registers, image.architecture == Architecture::riscv64);
  }
}

}  // namespace rea::native::check
