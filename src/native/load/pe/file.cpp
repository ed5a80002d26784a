#include "native/load/pe/file.h"

#include <fmt/core.h>
#include <llvm/BinaryFormat/COFF.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/layout.h"

namespace rea::native::pe {
namespace {

namespace coff = llvm::COFF;

constexpr size_t longest_section_name = 1024;

// Returns the alignment of sections in the file.
uint32_t read_optional_header(File& file, ByteReader header) {
  const uint16_t magic = header.u16();
  if (magic != coff::PE32Header::PE32 && magic != coff::PE32Header::PE32_PLUS) {
    header.fail(fmt::format("the magic {:#x} is neither PE32's nor PE32+'s", magic));
  }
  file.word_size = magic == coff::PE32Header::PE32 ? 4 : 8;
  file.linker_version = {header.u8(), header.u8()};
  file.entry_rva = header.seek(16).u32();
  file.base = {header.seek(32 - file.word_size).word(file.word_size)};
  file.section_alignment = header.u32();
  const uint32_t file_alignment = header.u32();
  file.headers_size = header.seek(60).u32();
  file.subsystem = header.seek(68).u16();
  file.dll_characteristics = header.u16();
  header.take(4 * file.word_size + 4);  // sizes of the stack and the heap, and flags
  const size_t count = std::min<size_t>(header.u32(), file.directories.size());
  for (AddressRange& directory : std::span(file.directories).first(count)) {
    const uint32_t rva = header.u32();
    const uint32_t size = header.u32();
    // Windows reads most directories whatever size they state.
    if (rva != 0) directory = range_of(file.base + rva, std::max(size, 1U));
  }
  return file_alignment;
}

void read_sections(File& file, ByteReader table, uint16_t count, uint32_t file_alignment) {
  constexpr uint32_t sector_size = 512;
  for (uint16_t index = 0; index < count; ++index) {
    ByteReader entry(table.take(coff::SectionSize), "section header");
    SectionHeader section{padded_text(entry.take(coff::NameSize)),
                          entry.u32(),
                          entry.u32(),
                          entry.u32(),
                          entry.u32(),
                          entry.seek(36).u32()};
    if (section.name.starts_with('/')) {
      const auto offset = parse_unsigned(section.name.substr(1), 10);
      const std::string_view name =
          padded_text(clipped(file.symbol_names, offset.value_or(UINT64_MAX), longest_section_name));
      if (!name.empty()) section.name = name;
    }
    if (section.offset == 0) section.file_size = 0;
    if (section.memory_size == 0) section.memory_size = section.file_size;
    // Windows rounds the offset down, and packers count on it.
    if (file_alignment >= sector_size) section.offset &= ~(sector_size - 1);
    file.sections.push_back(section);
  }
}

}  // namespace

File::File(Bytes file) : bytes(file) {
  const uint32_t start = ByteReader(file, "DOS header").seek(0x3c).u32();
  if (start >= file.size() || !std::ranges::equal(clipped(file, start, 4), as_bytes({"PE\0\0", 4}))) {
    throw damaged(fmt::format("the file is no whole DOS program, and offset {:#x} has no PE signature", start));
  }
  dos_stub = file.first(start);
  ByteReader header(file, "PE header");
  machine = header.seek(start + 4).u16();
  const uint16_t section_count = header.u16();
  header.u32();  // time stamp
  const uint32_t symbols_offset = header.u32();
  const uint64_t symbols_size = uint64_t{header.u32()} * coff::Symbol16Size;
  const uint16_t optional_size = header.u16();
  characteristics = header.u16();
  const uint32_t file_alignment = read_optional_header(*this, {clipped(file, header.offset()), "PE optional header"});
  if (symbols_offset != 0) {
    symbols = clipped(file, symbols_offset, symbols_size);
    symbol_names = clipped(file, symbols_offset + symbols_size);
    if (symbols.size() < symbols_size) {
      add_gap(gaps, fmt::format("the symbol table at offset {:#x} has {:#x} of its {:#x} bytes", symbols_offset,
                                symbols.size(), symbols_size));
    }
  }
  attempt(gaps, [&] {
    read_sections(*this, ByteReader(file, "section table").seek(header.offset() + optional_size), section_count,
                  file_alignment);
  });
}

Bytes File::mapped(Address address) const {
  const uint64_t rva = address - base;
  for (const SectionHeader& section : sections) {
    if (rva - section.rva < section.file_size)
      return clipped(clipped(bytes, section.offset, section.file_size), rva - section.rva);
  }
  return {};
}

Bytes File::contents(const SectionHeader& section) const {
  return clipped(bytes, section.offset, std::min(section.file_size, section.memory_size));
}

std::optional<CodeView> File::code_view() const {
  constexpr size_t entry_size = 28;
  constexpr size_t path_offset = 24;
  const AddressRange debug = directory(Directory::debug);
  for (Bytes rest = clipped(mapped(debug.start), 0, debug.size()); rest.size() >= entry_size;
       rest = rest.subspan(entry_size)) {
    ByteReader entry(rest, "debug directory");
    if (entry.seek(12).u32() != coff::IMAGE_DEBUG_TYPE_CODEVIEW) continue;
    const uint32_t size = entry.u32();
    const Bytes record = clipped(bytes, entry.seek(24).u32(), size);
    if (record.size() < path_offset || !as_text(record).starts_with("RSDS")) continue;
    return CodeView{pdb_id(record.subspan(4, 16), ByteReader(record, "CodeView record").seek(20).u32()),
                    padded_text(record.subspan(path_offset))};
  }
  return std::nullopt;
}

LoadConfig File::load_config() const {
  const AddressRange place = directory(Directory::load_config);
  Bytes table = place.size() == 0 ? Bytes() : mapped(place.start);
  if (table.size() < 4) return {};
  table = clipped(table, 0, ByteReader(table, "load configuration").u32());
  // From the cookie on, the fields are a word each. Older files have fewer.
  const auto field = [&](size_t index) -> uint64_t {
    const Bytes word = clipped(table, (word_size == 8 ? 88 : 60) + index * word_size);
    return word.size() < word_size ? 0 : ByteReader(word, "load configuration").word(word_size);
  };
  return {{field(0)}, {field(1)}, field(2), {field(5)}, field(6), 4 + (field(7) >> 28 & 15)};
}

std::string pdb_id(Bytes guid, uint32_t age) {
  ByteReader fields(guid, "GUID");
  const uint32_t first = fields.u32();
  const uint16_t second = fields.u16();
  const uint16_t third = fields.u16();
  return fmt::format("{:08x}{:04x}{:04x}{}{:x}", first, second, third, hex_digits(fields.take(8)), age);
}

std::string machine_name(uint16_t machine) {
  switch (machine) {
    case coff::IMAGE_FILE_MACHINE_AMD64:
      return "x86_64";
    case coff::IMAGE_FILE_MACHINE_I386:
      return "x86";
    case coff::IMAGE_FILE_MACHINE_ARM64:
      return "aarch64";
    case coff::IMAGE_FILE_MACHINE_ARM:
    case coff::IMAGE_FILE_MACHINE_THUMB:
    case coff::IMAGE_FILE_MACHINE_ARMNT:
      return "arm";
    case coff::IMAGE_FILE_MACHINE_IA64:
      return "ia64";
    case coff::IMAGE_FILE_MACHINE_RISCV64:
      return "riscv64";
    default:
      return fmt::format("pe-machine-{:#x}", machine);
  }
}

}  // namespace rea::native::pe
