#include "native/load/elf/object_stubs.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "native/load/elf/static_relocation.h"

namespace rea::native::elf {

void write_stub(const File& file, std::span<uint8_t> bytes, Address at, Address slot) {
  const auto write = [&](std::array<uint32_t, 4> code) {
    for (size_t index = 0; index < code.size(); ++index)
      write_field(Field::word32, bytes.subspan(4 * index, 4), file.order, code[index]);
  };
  const auto patch = [&](uint32_t type, size_t offset, Address target) {
    const StaticRelocation kind = *StaticRelocation::of(file.machine, type);
    kind.apply(bytes.subspan(offset, kind.size()), file.order, at + offset, target, {});
  };
  switch (file.machine) {
    case EM_AARCH64:  // adrp x16; ldr x17, [x16]; br x17; nop
      write({0x90000010, 0xf9400211, 0xd61f0220, 0xd503201f});
      patch(R_AARCH64_ADR_PREL_PG_HI21, 0, slot);
      return patch(R_AARCH64_LDST64_ABS_LO12_NC, 4, slot);
    case EM_ARM: {  // bx pc; nop; add ip, pc; add ip, ip; ldr pc, [ip]!
      const auto distance = static_cast<uint32_t>(slot - (at + thumb_prefix_size + 8));
      return write({0x46c04778, 0xe28fc600 | (distance >> 20 & 0xff), 0xe28cca00 | (distance >> 12 & 0xff),
                    0xe5bcf000 | (distance & 0xfff)});
    }
    case EM_MIPS:  // lui t7; lw t9, (t7); jr t9; nop
      write({0x3c0f0000, 0x8df90000, 0x03200008, 0});
      patch(R_MIPS_HI16, 0, slot);
      return patch(R_MIPS_LO16, 4, slot);
    case EM_PPC:  // lis r11; lwz r11, (r11); mtctr r11; bctr
      write({0x3d600000, 0x816b0000, 0x7d6903a6, 0x4e800420});
      patch(R_PPC_ADDR16_HA, 2, slot);
      return patch(R_PPC_ADDR16_LO, 6, slot);
    case EM_RISCV:  // auipc t3; ld or lw t3, (t3); jr t3; nop
      write({0x00000e17, file.word_size == 8 ? 0x000e3e03U : 0x000e2e03U, 0x000e0067, 0x00000013});
      patch(R_RISCV_PCREL_HI20, 0, slot);
      return patch(R_RISCV_LO12_I, 4, {slot - at});
    default:  // jmp [slot], and int3 to the end
      std::ranges::fill(bytes, 0xcc);
      bytes[0] = 0xff;
      bytes[1] = 0x25;
      return file.machine == EM_386 ? patch(R_386_32, 2, slot) : patch(R_X86_64_PC32, 2, slot - 4);
  }
}

}  // namespace rea::native::elf
