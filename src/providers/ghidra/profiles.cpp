#include "providers/ghidra/profiles.h"

#include <elf.h>
#include <fmt/core.h>

#include "base/error.h"

namespace rea::ghidra {
namespace {

using native::Format;

[[noreturn]] void refuse(std::string_view profile, std::string_view problem) {
  throw Error(
      ErrorCode::unsupported_target, fmt::format("Ghidra's {} profile does not cover this file: {}", profile, problem),
      "docs/engines.md has the bounds of each profile. The provider builtin still reads its strings and symbols.");
}

// What an ELF header says of the ABI.
struct ElfAbi {
  explicit ElfAbi(const native::Image& image)
      : reader(image.file, "ELF header", image.data_model.byte_order),
        is_wide(image.data_model.pointer_size == 8),
        is_big(image.data_model.byte_order == std::endian::big) {
    type = reader.seek(16).u16();
    flags = reader.seek(is_wide ? 48 : 36).u32();
  }

  // The file offset and the flags of each segment of a 32-bit file, by its type.
  std::multimap<uint32_t, std::pair<uint32_t, uint32_t>> segments() {
    std::multimap<uint32_t, std::pair<uint32_t, uint32_t>> found;
    const uint64_t start = reader.seek(28).u32(), size = reader.seek(42).u16();
    for (uint64_t count = is_wide ? 0 : reader.u16(), at = start; count != 0; --count, at += size) {
      const uint32_t kind = reader.seek(at).u32(), offset = reader.u32();
      found.emplace(kind, std::pair(offset, reader.seek(at + 24).u32()));
    }
    return found;
  }

  ByteReader reader;
  bool is_wide, is_big;
  uint16_t type = 0;
  uint32_t flags = 0;
};

void choose(Profile& profile, const std::string& language, const std::string& compiler = "default") {
  profile.arguments.insert(profile.arguments.end(), {"-processor", language, "-cspec", compiler});
}

void add_mips(ElfAbi abi, Profile& profile) {
  constexpr uint32_t machine_mask = 0x00ff0000, allegrex = 0x00a20000, abi_mask = 0xf000, o32 = 0x1000;
  constexpr uint32_t compressed_code = 0x06000000, float_abi_offset = 7;
  const bool is_psp = (abi.flags & machine_mask) == allegrex;
  if (is_psp && (abi.type != ET_EXEC || abi.is_big))
    refuse("PSP", "it is a PRX, whose relocations are not applied, or is not little-endian");
  if (is_psp) return choose(profile, "MIPS:LE:32:default", "eabi");

  const uint32_t level = abi.flags & EF_MIPS_ARCH;
  if (abi.is_wide || (abi.flags & EF_MIPS_ABI2) != 0 || (abi.flags & abi_mask) > o32)
    refuse("MIPS", "its ABI is not o32");
  if ((abi.flags & compressed_code) != 0) refuse("MIPS", "it has MIPS16 or microMIPS code");
  if (level > EF_MIPS_ARCH_2 && level != EF_MIPS_ARCH_32 && level != EF_MIPS_ARCH_32R2)
    refuse("MIPS", "it is for neither MIPS I, II, 32 nor 32r2");
  if ((abi.flags & EF_MIPS_FP64) != 0) refuse("MIPS", "its float registers have 64 bits");
  const auto segments = abi.segments();
  const auto flags = segments.find(PT_MIPS_ABIFLAGS);
  profile.has_soft_floats =
      flags != segments.end() &&
      abi.reader.seek(uint64_t{flags->second.first} + float_abi_offset).u8() == Val_GNU_MIPS_ABI_FP_SOFT;
  choose(profile, abi.is_big ? "MIPS:BE:32:default" : "MIPS:LE:32:default");
}

void add_risc_v(const ElfAbi& abi, Profile& profile) {
  if (abi.is_big) refuse("RISC-V", "it is big-endian");
  if ((abi.flags & EF_RISCV_RVE) != 0) refuse("RISC-V", "it uses the embedded ABI, with 16 registers");
  if ((abi.flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_QUAD) refuse("RISC-V", "it passes floats of 128 bits");
  // Ghidra 11 and 12 name the languages differently, and each finds its own.
  profile.has_soft_floats = (abi.flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_SOFT;
}

void add_power_pc(ElfAbi abi, Profile& profile) {
  constexpr uint32_t variable_length = 0x10000000;
  if (abi.is_wide || !abi.is_big) refuse("PowerPC", "it is not 32-bit and big-endian");
  for (const auto& [type, segment] : abi.segments()) {
    if (type == PT_LOAD && (segment.second & variable_length) != 0) refuse("PowerPC", "it has VLE code");
  }
  choose(profile, "PowerPC:BE:32:default");
}

void add_raw(const native::Image& image, const std::string& architecture, Profile& profile) {
  static const std::map<std::string_view, std::pair<std::string, std::string>> languages{
      {"x86_64", {"x86:LE:64:default", "gcc"}},      {"x86", {"x86:LE:32:default", "gcc"}},
      {"aarch64", {"AARCH64:LE:64:v8A", "default"}}, {"x86_16", {"x86:LE:16:Real Mode", "default"}},
      {"6502", {"6502:LE:16:default", "default"}},   {"mips", {"MIPS:BE:32:default", "default"}},
      {"mipsel", {"MIPS:LE:32:default", "default"}}, {"ppc", {"PowerPC:BE:32:default", "default"}}};
  constexpr uint64_t com_start = 0x100, first_vector = 0xfffa, stack_end = 0x200;
  if (!languages.contains(architecture)) refuse("raw", "its architecture is " + architecture);
  if (architecture == "x86_16") {
    if (image.base.value != com_start) refuse("DOS", "a COM file has the base 0x100");
    profile.entry_points.push_back(image.base);
  }
  if (architecture == "6502") {
    if (image.base.value < stack_end) refuse("6502", "it lies over the zero page or the stack");
    for (Address vector{first_vector}; image.bytes_at(vector).size() >= 2; vector = vector + 2)
      profile.entry_points.push_back({image.read_at(vector, "vector").u16()});
  }
  std::erase_if(profile.entry_points, [&](Address entry) { return image.bytes_at(entry).empty(); });
  if (profile.entry_points.empty())
    refuse(architecture == "6502" ? "6502" : "raw", "no entry point lies in it, so give entry_points in load");
  choose(profile, languages.at(architecture).first, languages.at(architecture).second);
  profile.arguments.insert(profile.arguments.end(), {"-loader", "BinaryLoader", "-loader-baseAddr",
                                                     architecture == "x86_16" ? "0000:0100" : hex(image.base)});
}

}  // namespace

Profile profile_for(const native::Image& image, const Overview& overview, const LoadOptions& load) {
  const std::string& architecture = overview.architecture;
  Profile profile{.image_base = image.base, .entry_points = load.entry_points};
  if (image.format == Format::raw) {
    add_raw(image, architecture, profile);
  } else if (image.format == Format::dos) {
    constexpr uint64_t conventional_memory = 640 << 10;
    if (image.sections.back().range.end - image.base > conventional_memory)
      refuse("DOS", "its load module is larger than 640 KiB");
    profile.arguments = {"-loader", "MzLoader"};
  } else if (overview.kind == "object file") {
    refuse("usual", "it is an object file, which Ghidra lays out in its own way");
  } else if (image.format == Format::elf && architecture.starts_with("mips")) {
    add_mips(ElfAbi(image), profile);
  } else if (image.format == Format::elf && architecture.starts_with("riscv")) {
    add_risc_v(ElfAbi(image), profile);
  } else if (image.format == Format::elf && architecture.starts_with("ppc")) {
    add_power_pc(ElfAbi(image), profile);
  } else if (image.architecture == native::Architecture::other) {
    refuse("usual", "its architecture is " + architecture);
  }
  // It would move position-independent code.
  if (image.format == Format::elf && image.base.value == 0)
    profile.arguments.insert(profile.arguments.end(), {"-loader", "ElfLoader", "-loader-imagebase", "0"});
  return profile;
}

}  // namespace rea::ghidra
