#include "native/load/elf/processor.h"

#include <elf.h>
#include <llvm/Support/ARMAttributeParser.h>

#include <algorithm>

#include "native/load/elf/symbols.h"

namespace rea::native::elf {
namespace {

constexpr uint64_t gp_past_got = 0x7ff0;

bool is_mips_soft_float(const File& file) {
  constexpr size_t fp_abi_offset = 7;
  const Segment* flags = file.segment(PT_MIPS_ABIFLAGS);
  const Bytes fp_abi = flags != nullptr ? clipped(file.bytes, flags->offset + fp_abi_offset, 1) : Bytes();
  return !fp_abi.empty() && fp_abi[0] == Val_GNU_MIPS_ABI_FP_SOFT;
}

void read_mips_convention(const File& file, Image& image) {
  constexpr uint32_t release_6 = 0x90000000, mips16 = 0x04000000, micro_mips = 0x02000000;
  image.float_argument_size = is_mips_soft_float(file) ? 0 : 8;
  if ((file.flags & EF_MIPS_ARCH) >= release_6 || (file.flags & (EF_MIPS_ABI2 | micro_mips)) != 0) {
    image.architecture = Architecture::other;
    add_gap(image.gaps, "builtin does not decode Release 6, n32 or microMIPS code");
  } else if ((file.flags & mips16) != 0) {
    add_gap(image.gaps, "builtin does not decode the functions that are in MIPS16");
  }
}

bool is_for_cortex_m(const File& file) {
  const SectionHeader* section = file.section(".ARM.attributes");
  const Bytes bytes = section != nullptr ? clipped(file.bytes, section->offset, section->size) : Bytes();
  llvm::ARMAttributeParser parser;
  const auto order = file.order == std::endian::big ? llvm::endianness::big : llvm::endianness::little;
  // What comes before any damage still counts.
  llvm::consumeError(parser.parse({bytes.data(), bytes.size()}, order));
  return parser.getAttributeValue(llvm::ARMBuildAttrs::CPU_arch_profile) == llvm::ARMBuildAttrs::MicroControllerProfile;
}

// A static program does not say how long its GOT is. Each entry is an address, or the 64 KiB page nearest to one.
uint64_t static_got_size(const File& file, const Image& image, Address start) {
  constexpr uint64_t half_page = 0x8000;
  ByteReader words = file.reader(clipped(image.bytes_at(start), 0, 2 * half_page), "GOT");
  if (words.remaining() < 8 || words.u32() != 0 || words.u32() != 0x80000000) return 0;
  const AddressRange span{image.base, image.sections.back().range.end + half_page};
  uint64_t size = words.offset();
  while (words.remaining() >= 4) {
    const Address held{words.u32()};
    if (span.contains(held)) size = words.offset();
    if (held.value != 0 && !span.contains(held)) break;
  }
  return size;
}

}  // namespace

void read_convention(const File& file, Image& image) {
  if (image.architecture == Architecture::mips) read_mips_convention(file, image);
  if (file.machine == EM_ARM) image.float_argument_size = (file.flags & EF_ARM_ABI_FLOAT_HARD) != 0 ? 8 : 0;
  image.is_all_thumb = file.machine == EM_ARM && is_for_cortex_m(file);
  if (file.machine == EM_RISCV) image.float_argument_size = std::min(2 * (file.flags & EF_RISCV_FLOAT_ABI), 8U);
  if (file.machine == EM_PPC && file.order == std::endian::little) image.architecture = Architecture::other;
}

std::optional<Address> mips_global_pointer(const File& file) {
  constexpr size_t gp_offset = 20;
  const Segment* registers = file.segment(PT_MIPS_REGINFO);
  const Bytes gp = registers != nullptr ? clipped(file.bytes, registers->offset + gp_offset, 4) : Bytes();
  if (const uint32_t value = gp.size() == 4 ? file.reader(gp, "register information").u32() : 0) return Address{value};
  if (const auto got = file.tag(DT_PLTGOT)) return Address{*got + gp_past_got};
  const SectionHeader* got = file.section(".got");
  return got != nullptr ? std::optional(got->address + gp_past_got) : std::nullopt;
}

std::vector<Part> mips_parts(const File& file, const Image& image) {
  constexpr uint64_t stub_size = 16;
  const auto number = [&](uint64_t tag) { return file.tag(tag).value_or(0); };
  if (!file.tag(DT_PLTGOT)) {
    const Address start = mips_global_pointer(file).value_or(Address{}) - gp_past_got;
    return {{".got", range_of(start, static_got_size(file, image, start)), SectionRole::slots}};
  }
  const uint64_t slots = number(DT_MIPS_LOCAL_GOTNO) + number(DT_MIPS_SYMTABNO) - number(DT_MIPS_GOTSYM);
  std::vector<Part> parts{{".got", range_of({number(DT_PLTGOT)}, slots * file.word_size), SectionRole::slots}};
  if (const auto plt_slots = file.tag(DT_MIPS_PLTGOT))
    parts.push_back({".got.plt", range_of({*plt_slots}, 8 + number(DT_PLTRELSZ) / 2), SectionRole::slots});
  // The value of an undefined function is the stub that binds it.
  const SymbolTable symbols = SymbolTable::dynamic(file);
  std::vector<Address> stubs;
  for (size_t index = number(DT_MIPS_GOTSYM); index < symbols.size(); ++index) {
    if (const Symbol symbol = symbols[index]; !symbol.is_defined() && symbol.address.value != 0)
      stubs.push_back(symbol.address);
  }
  if (stubs.empty()) return parts;
  const auto [first, last] = std::ranges::minmax(stubs);
  if (last - first < 2 * stub_size * stubs.size())
    parts.push_back({".MIPS.stubs", {first, last + stub_size}, SectionRole::stubs});
  return parts;
}

void read_arm_unwind_index(const File& file, const Image& image, CodeTables& tables) {
  const Segment* index = file.segment(PT_ARM_EXIDX);
  const Section* section = index != nullptr ? image.section_at(index->address) : nullptr;
  if (section == nullptr || section->role != SectionRole::metadata) return;
  constexpr uint32_t cannot_unwind = 1;
  ByteReader entries = file.reader(clipped(image.bytes_at(index->address), 0, index->file_size), ".ARM.exidx");
  while (entries.remaining() >= 8) {
    const Address at = index->address + entries.offset();
    const Address start{(at.value + (static_cast<int32_t>(entries.u32() << 1) >> 1)) & 0xfffffffe};
    // A linker adds such an entry at the end of a function too, where there may be only padding.
    if (entries.u32() != cannot_unwind) tables.ranges.push_back({{start, start}});
  }
}

}  // namespace rea::native::elf
