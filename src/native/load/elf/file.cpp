#include "native/load/elf/file.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

namespace rea::native::elf {
namespace {

constexpr size_t longest_section_name = 1024;

struct TablePlace {
  uint64_t offset = 0;
  uint64_t entry_size = 0;
  uint64_t count = 0;
};

// The entries that are in the file, with a gap if any is not.
std::vector<ByteReader> entries_of(File& file, TablePlace place, size_t usual_size, std::string_view structure) {
  std::vector<ByteReader> entries;
  if (place.count == 0) return entries;
  if (place.entry_size != usual_size) {
    add_gap(file.gaps,
            fmt::format("{}s are said to have {} bytes; {} are assumed", structure, place.entry_size, usual_size));
  }
  const Bytes table = clipped(file.bytes, place.offset);
  const uint64_t present = std::min(place.count, table.size() / usual_size);
  if (present < place.count) {
    add_gap(file.gaps, fmt::format("{} of {} {}s at offset {:#x} lie past the end of the file", place.count - present,
                                   place.count, structure, place.offset));
  }
  for (uint64_t index = 0; index < present; ++index) {
    entries.push_back(file.reader(table.subspan(index * usual_size, usual_size), structure));
  }
  return entries;
}

void read_segments(File& file, TablePlace place) {
  const size_t word = file.word_size;
  for (ByteReader& entry :
       entries_of(file, place, word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), "program header")) {
    Segment& segment = file.segments.emplace_back();
    segment.type = entry.u32();
    if (word == 8) segment.flags = entry.u32();
    segment.offset = entry.word(word);
    segment.address = {entry.word(word)};
    entry.take(word);  // the physical address
    segment.file_size = entry.word(word);
    segment.memory_size = entry.word(word);
    if (word == 4) segment.flags = entry.u32();
    segment.alignment = entry.word(word);
  }
}

void read_sections(File& file, TablePlace place, uint32_t names_index) {
  if (place.offset == 0) return;
  const size_t word = file.word_size;
  const size_t entry_size = word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
  // Numbers too large for the ELF header are kept in the first section header.
  if (const Bytes first = clipped(file.bytes, place.offset, entry_size); first.size() == entry_size) {
    ByteReader overflow = file.reader(first, "section header");
    const uint64_t count = overflow.seek(8 + 3 * word).word(word);
    if (place.count == 0) place.count = count;
    if (names_index == SHN_XINDEX) names_index = overflow.u32();
  }
  std::vector<uint32_t> name_offsets;
  for (ByteReader& entry : entries_of(file, place, entry_size, "section header")) {
    name_offsets.push_back(entry.u32());
    file.sections.push_back({{},
                             entry.u32(),
                             entry.word(word),
                             {entry.word(word)},
                             entry.word(word),
                             entry.word(word),
                             entry.u32(),
                             entry.u32(),
                             entry.word(word)});
  }
  if (file.sections.empty()) return;
  const Bytes names = names_index < file.sections.size() ? file.contents(file.sections[names_index]) : Bytes();
  if (names.empty()) add_gap(file.gaps, fmt::format("the names of sections, in section {}, are missing", names_index));
  for (size_t index = 0; index < file.sections.size(); ++index) {
    file.sections[index].name = padded_text(clipped(names, name_offsets[index], longest_section_name));
  }
}

void read_dynamic(File& file) {
  const Segment* segment = file.segment(PT_DYNAMIC);
  if (segment == nullptr || segment->file_size == 0) return;
  const Bytes table = file.mapped(segment->address);
  if (table.empty()) throw damaged(fmt::format("the dynamic table at {} is not in the file", hex(segment->address)));
  ByteReader entries = file.reader(table, "dynamic table");
  while (const uint64_t tag = entries.word(file.word_size)) {
    const uint64_t value = entries.word(file.word_size);
    if (tag == DT_NEEDED) file.needed.push_back(value);
    file.dynamic[tag] = value;
  }
}

void append_notes(const File& file, Bytes bytes, uint64_t alignment, size_t most, std::vector<Note>& notes) {
  constexpr size_t header_size = 12;
  const uint64_t mask = alignment == 8 ? 7 : 3;
  while (bytes.size() >= header_size && notes.size() < most) {
    ByteReader header = file.reader(bytes, "note");
    const uint64_t owner_size = header.u32();
    const uint64_t size = header.u32();
    const uint64_t start = (header_size + owner_size + mask) & ~mask;
    notes.push_back({padded_text(clipped(bytes, header_size, owner_size)), header.u32(), clipped(bytes, start, size)});
    bytes = clipped(bytes, (start + size + mask) & ~mask);
  }
}

}  // namespace

File::File(Bytes file) : bytes(file) {
  const Bytes ident = ByteReader(file, "ELF header").take(EI_NIDENT);
  // Linux runs a program whatever these two bytes say, so the machine has the last word where it can.
  const uint16_t little_machine = ByteReader(file, "ELF header").seek(EI_NIDENT).u32() >> 16;
  const bool is_x86 = little_machine == EM_386 || little_machine == EM_X86_64;
  order = ident[EI_DATA] == ELFDATA2MSB && !is_x86 ? std::endian::big : std::endian::little;
  word_size = ident[EI_CLASS] == ELFCLASS32 || little_machine == EM_386 ? 4 : 8;
  if (ident[EI_CLASS] != word_size / 4 || ident[EI_DATA] != (order == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB)) {
    add_gap(gaps,
            fmt::format("the ELF header has class {} and byte order {}; it is read as {}-bit {}-endian",
                        ident[EI_CLASS], ident[EI_DATA], 8 * word_size, order == std::endian::big ? "big" : "little"));
  }

  ByteReader header = reader(file, "ELF header");
  type = header.seek(EI_NIDENT).u16();
  machine = header.u16();
  header.u32();  // version
  entry = {header.word(word_size)};
  const uint64_t segments_offset = header.word(word_size);
  const uint64_t sections_offset = header.word(word_size);
  flags = header.u32();
  header.u16();  // the header's own size
  const TablePlace segment_table{segments_offset, header.u16(), header.u16()};
  const TablePlace section_table{sections_offset, header.u16(), header.u16()};
  const uint16_t names_index = header.u16();
  headers_size = header.offset();
  if (segments_offset == headers_size) headers_size += segment_table.entry_size * segment_table.count;

  section_table_offset = sections_offset;
  section_table_size = section_table.entry_size * section_table.count;

  read_segments(*this, segment_table);
  read_sections(*this, section_table, names_index);
  attempt(gaps, [&] { read_dynamic(*this); });
}

const Segment* File::segment(uint32_t segment_type) const {
  const auto found = std::ranges::find(segments, segment_type, &Segment::type);
  return found == segments.end() ? nullptr : &*found;
}

const SectionHeader* File::section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &SectionHeader::name);
  return found == sections.end() ? nullptr : &*found;
}

const SectionHeader* File::section_of_type(uint32_t section_type) const {
  const auto found = std::ranges::find(sections, section_type, &SectionHeader::type);
  return found == sections.end() ? nullptr : &*found;
}

Bytes File::contents(const SectionHeader& header) const {
  return header.type == SHT_NOBITS ? Bytes() : clipped(bytes, header.offset, header.size);
}

Bytes File::mapped(Address address) const {
  for (const Segment& load : segments) {
    if (load.type == PT_LOAD && address >= load.address && address - load.address < load.file_size) {
      return clipped(clipped(bytes, load.offset, load.file_size), address - load.address);
    }
  }
  return {};
}

std::optional<uint64_t> File::tag(uint64_t dynamic_tag) const {
  const auto found = dynamic.find(dynamic_tag);
  return found == dynamic.end() ? std::nullopt : std::optional(found->second);
}

Bytes File::table(uint64_t address_tag, std::optional<uint64_t> size_tag) const {
  const auto address = tag(address_tag);
  if (!address) return {};
  return clipped(mapped({*address}), 0, size_tag ? tag(*size_tag).value_or(0) : UINT64_MAX);
}

std::vector<Note> File::notes(size_t most) const {
  std::vector<Note> found;
  for (const SectionHeader& header : sections) {
    if (header.type == SHT_NOTE) append_notes(*this, contents(header), header.alignment, most, found);
  }
  if (!found.empty()) return found;
  for (const Segment& notes : segments) {
    if (notes.type == PT_NOTE)
      append_notes(*this, clipped(bytes, notes.offset, notes.file_size), notes.alignment, most, found);
  }
  return found;
}

std::string machine_name(const File& file) {
  static const std::map<uint16_t, std::string_view> names = {
      {EM_X86_64, "x86_64"}, {EM_386, "x86"},       {EM_AARCH64, "aarch64"}, {EM_ARM, "arm"},
      {EM_MIPS, "mips"},     {EM_PPC, "ppc"},       {EM_PPC64, "ppc64"},     {EM_RISCV, "riscv"},
      {EM_S390, "s390"},     {EM_SPARC, "sparc"},   {EM_SPARCV9, "sparc64"}, {EM_LOONGARCH, "loongarch"},
      {EM_68K, "m68k"},      {EM_SH, "superh"},     {EM_AVR, "avr"},         {EM_XTENSA, "xtensa"},
      {EM_MSP430, "msp430"}, {EM_BPF, "bpf"},       {EM_IA_64, "ia64"},      {EM_PARISC, "hppa"},
      {EM_ALPHA, "alpha"},   {EM_QDSP6, "hexagon"}, {EM_CUDA, "cuda"},       {EM_AMDGPU, "amdgpu"}};
  const auto found = names.find(file.machine);
  if (found == names.end()) return fmt::format("elf-machine-{}", file.machine);
  std::string name(found->second);
  const bool is_wide = file.word_size == 8;
  if (file.machine == EM_RISCV || file.machine == EM_LOONGARCH) name += is_wide ? "64" : "32";
  if (file.machine == EM_MIPS && is_wide) name += "64";
  if (file.machine == EM_S390 && is_wide) name += "x";
  if (file.machine == EM_AARCH64 && file.order == std::endian::big) name += "_be";
  if (file.machine == EM_ARM && file.order == std::endian::big) name += "eb";
  if (file.machine == EM_MIPS && file.order == std::endian::little) name += "el";
  if (file.machine == EM_PPC64 && file.order == std::endian::little) name += "le";
  return name;
}

}  // namespace rea::native::elf
