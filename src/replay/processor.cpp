#include "replay/processor.h"

#include <unicorn/unicorn.h>

#include "base/text.h"
#include "native/lift/mips/registers.h"
#include "native/lift/riscv/registers.h"

namespace rea::replay {
namespace {

using native::Architecture;
using namespace std::string_view_literals;

// Of a name such as r8, or v1.0 for the lowest part of a vector.
std::optional<int> number_after(std::string_view family, std::string_view name) {
  if (name.ends_with(".0")) name.remove_suffix(2);
  return name.starts_with(family) ? parse_unsigned(name.substr(family.size()), 10) : std::nullopt;
}

int x86_register(const Abi& abi, Location location) {
  static const std::map<std::string_view, int> named{
      {"eax", UC_X86_REG_EAX}, {"ecx", UC_X86_REG_ECX}, {"edx", UC_X86_REG_EDX}, {"ebx", UC_X86_REG_EBX},
      {"esp", UC_X86_REG_ESP}, {"ebp", UC_X86_REG_EBP}, {"esi", UC_X86_REG_ESI}, {"edi", UC_X86_REG_EDI},
      {"rax", UC_X86_REG_RAX}, {"rcx", UC_X86_REG_RCX}, {"rdx", UC_X86_REG_RDX}, {"rbx", UC_X86_REG_RBX},
      {"rsp", UC_X86_REG_RSP}, {"rbp", UC_X86_REG_RBP}, {"rsi", UC_X86_REG_RSI}, {"rdi", UC_X86_REG_RDI}};
  const std::string_view name = abi.registers[location].name;
  if (const auto number = number_after("r", name)) return UC_X86_REG_R8 + *number - 8;
  if (const auto number = number_after("ymm", name)) return UC_X86_REG_XMM0 + *number;
  return named.contains(name) ? named.at(name) : 0;
}

int aarch64_register(const Abi& abi, Location location) {
  const std::string_view name = abi.registers[location].name;
  if (const auto n = number_after("x", name)) return *n < 29 ? UC_ARM64_REG_X0 + *n : UC_ARM64_REG_X29 + *n - 29;
  if (const auto number = number_after("v", name)) return UC_ARM64_REG_Q0 + *number;
  return location == abi.stack_pointer ? UC_ARM64_REG_SP : 0;
}

int arm_register(const Abi& abi, Location location) {
  const std::string_view name = abi.registers[location].name;
  if (const auto number = number_after("r", name)) return UC_ARM_REG_R0 + *number;
  if (const auto number = number_after("s", name)) return UC_ARM_REG_S0 + *number;
  return location == abi.stack_pointer ? UC_ARM_REG_SP : location == abi.link_register ? UC_ARM_REG_LR : 0;
}

int mips_register(const Abi& /*abi*/, Location location) {
  return location != 0 && location < 32 ? UC_MIPS_REG_0 + location : 0;
}

int risc_v_register(const Abi& abi, Location location) {
  if (location != 0 && location < 32) return UC_RISCV_REG_X0 + location;
  return abi.word == 64 && location != 0 ? UC_RISCV_REG_F0 + location - 32 : 0;
}

// ldc1 or sdc1 at k0
uint32_t mips_float_move(Location location, bool stores) {
  return (stores ? 0xf7400000 : 0xd7400000) | (location - native::mips_lifting::first_float) << 17;
}

// fld or fsd at t6
uint32_t risc_v_float_move(Location location, bool stores) {
  const uint32_t number = location - native::riscv_lifting::first_float;
  return stores ? 0x000fb027 | number << 20 : 0x000fb007 | number << 7;
}

Processor x86(bool is_64_bit) {
  Processor x86{UC_ARCH_X86, UC_MODE_32, UC_CPU_X86_BROADWELL, UC_X86_REG_EIP, x86_register, {}, 0x80, 6};
  // mov eax, [eax+4]; ret        fstp qword [esp-16]        fld qword [esp-16]; ret
  x86.routines = {as_bytes("\xcc"), as_bytes("\x8b\x40\x04\xc3"), as_bytes("\xdd\x5c\x24\xf0"),
                  as_bytes("\xdd\x44\x24\xf0\xc3")};
  if (!is_64_bit) return x86;
  x86.mode = UC_MODE_64;
  x86.program_counter = UC_X86_REG_RIP;
  x86.thread_pointers = {UC_X86_REG_FS_BASE, UC_X86_REG_GS_BASE};
  x86.routines = {as_bytes("\xcc"), as_bytes("\x48\x8b\x40\x08\xc3")};
  return x86;
}

Processor aarch64() {
  return {.family = UC_ARCH_ARM64,
          .model = UC_CPU_ARM64_MAX,
          .program_counter = UC_ARM64_REG_PC,
          .register_id = aarch64_register,
          .thread_pointers = {UC_ARM64_REG_TPIDR_EL0, UC_ARM64_REG_TPIDRRO_EL0},
          .system_call = 2,
          .undefined_instruction = 1,
          // ldr x0, [x0, 8]; ret
          .routines = {as_bytes("\0\0\0\0"sv), as_bytes("\x00\x04\x40\xf9\xc0\x03\x5f\xd6"sv)}};
}

Processor arm(bool is_cortex_m) {
  return {.family = UC_ARCH_ARM,
          .model = is_cortex_m ? UC_CPU_ARM_CORTEX_M7 : UC_CPU_ARM_MAX,
          .program_counter = UC_ARM_REG_PC,
          .register_id = arm_register,
          .thread_pointers = {UC_ARM_REG_C13_C0_3},
          .system_call = 2,
          .undefined_instruction = 1,
          .routines = {as_bytes("\xfe\xde\xff\xe7")},  // undefined in either instruction set
          .enables_floats = {{UC_ARM_REG_FPEXC, 1 << 30}}};
}

Processor mips(bool is_big_endian) {
  return {.family = UC_ARCH_MIPS,
          .mode = UC_MODE_MIPS32 | (is_big_endian ? UC_MODE_BIG_ENDIAN : 0),
          .model = UC_CPU_MIPS32_74KF,
          .program_counter = UC_MIPS_REG_PC,
          .register_id = mips_register,
          .thread_pointers = {UC_MIPS_REG_CP0_USERLOCAL},
          .system_call = 17,
          .undefined_instruction = 20,
          .routines = {as_bytes(is_big_endian ? "\0\0\0\x0d"sv : "\x0d\0\0\0"sv)},
          .enables_floats = {{UC_MIPS_REG_CP0_STATUS, 1 << 29}},
          .float_moves = {UC_MIPS_REG_K0, mips_float_move}};
}

Processor risc_v(bool is_64_bit) {
  return {.family = UC_ARCH_RISCV,
          .mode = is_64_bit ? UC_MODE_RISCV64 : UC_MODE_RISCV32,
          .model = is_64_bit ? int{UC_CPU_RISCV64_ANY} : int{UC_CPU_RISCV32_ANY},
          .program_counter = UC_RISCV_REG_PC,
          .register_id = risc_v_register,
          .thread_pointers = {UC_RISCV_REG_TP},
          .system_call = 8,
          .undefined_instruction = 2,
          .routines = {as_bytes("\0\0\0\0"sv)},
          .enables_floats = {{UC_RISCV_REG_MSTATUS, 0x6000}},
          .float_moves = {UC_RISCV_REG_T6, risc_v_float_move}};
}

}  // namespace

Processor processor_of(const native::Image& image) {
  switch (image.architecture) {
    case Architecture::aarch64:
      return aarch64();
    case Architecture::arm:
      return arm(image.is_all_thumb);
    case Architecture::mips:
      return mips(image.data_model.byte_order == std::endian::big);
    case Architecture::riscv32:
    case Architecture::riscv64:
      return risc_v(image.architecture == Architecture::riscv64);
    default:
      return x86(image.architecture == Architecture::x86_64);
  }
}

}  // namespace rea::replay
