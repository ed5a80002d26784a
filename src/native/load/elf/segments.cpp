#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "native/load/elf/mapping.h"
#include "native/load/elf/processor.h"
#include "native/load/elf/symbols.h"
#include "native/load/layout.h"
#include "native/load/unwind/eh_frame.h"

namespace rea::native::elf {
namespace {

constexpr std::string_view segment_prefix = "LOAD";
constexpr std::string_view headers_name = "headers";

bool takes_memory(const SectionHeader& section) {
  const bool is_per_thread_only = section.type == SHT_NOBITS && (section.flags & SHF_TLS) != 0;
  return (section.flags & SHF_ALLOC) != 0 && section.size != 0 && !is_per_thread_only;
}

// The loader ignores section headers, so they are believed only as far as they agree with the segments.
std::vector<Part> parts_from_sections(const File& file, Image& image) {
  std::vector<Part> parts;
  for (const SectionHeader& section : file.sections) {
    if (!takes_memory(section)) continue;
    if (section.name.empty()) return {};
    const Section* segment = image.section_at(section.address);
    const Part part{std::string(section.name), range_of(section.address, section.size), role_of(section),
                    (section.flags & SHF_WRITE) != 0};
    const bool is_placed =
        segment != nullptr && (section.type == SHT_NOBITS ||
                               section.offset - segment->file_offset.value == section.address - segment->range.start);
    const bool hides_entry = image.entry && part.range.contains(*image.entry) && image.is_executable(*image.entry) &&
                             (section.flags & SHF_EXECINSTR) == 0;
    if (segment == nullptr && (section.type == SHT_NOBITS || section.type == SHT_NOTE)) continue;
    if (!is_placed || hides_entry) {
      add_gap(image.gaps, fmt::format("section {} at {} contradicts the program headers, so sections are ignored",
                                      section.name, hex(section.address)));
      return {};
    }
    parts.push_back(part);
  }
  return parts;
}

std::vector<Part> parts_from_tables(const File& file, const Image& image) {
  std::vector<Part> parts;
  const auto add = [&](std::string name, uint64_t address_tag, uint64_t size,
                       SectionRole role = SectionRole::metadata) {
    if (const auto address = file.tag(address_tag))
      parts.push_back({std::move(name), range_of({*address}, size), role});
  };
  const auto size = [&](uint64_t size_tag) { return file.tag(size_tag).value_or(0); };
  add(".dynsym", DT_SYMTAB, SymbolTable::dynamic(file).size_in_bytes());
  add(".dynstr", DT_STRTAB, size(DT_STRSZ));
  add(".rela.dyn", DT_RELA, size(DT_RELASZ));
  add(".rel.dyn", DT_REL, size(DT_RELSZ));
  add(".relr.dyn", DT_RELR, size(DT_RELRSZ));
  add(".rela.dyn", dt_android_rela, size(dt_android_relasz));
  add(".rel.dyn", dt_android_rel, size(dt_android_relsz));
  const bool has_addends = file.tag(DT_PLTREL) == DT_RELA;
  add(has_addends ? ".rela.plt" : ".rel.plt", DT_JMPREL, size(DT_PLTRELSZ));
  if (image.architecture == Architecture::mips) {
    std::ranges::move(mips_parts(file, image), std::back_inserter(parts));
  } else if (image.architecture != Architecture::other) {
    const uint64_t reserved_slots = file.machine == EM_PPC ? 0 : file.machine == EM_RISCV ? 2 : 3;
    add(".got.plt", DT_PLTGOT, reserved_slots * file.word_size + size(DT_PLTRELSZ) / (has_addends ? 3 : 2),
        SectionRole::slots);
  }
  // Hash and version tables state no size. Each ends where the next table starts.
  for (const auto& [name, tag] :
       std::initializer_list<std::pair<const char*, uint64_t>>{{".hash", DT_HASH},
                                                               {".gnu.hash", DT_GNU_HASH},
                                                               {".gnu.version", DT_VERSYM},
                                                               {".gnu.version_d", DT_VERDEF},
                                                               {".gnu.version_r", DT_VERNEED}}) {
    const uint64_t start = size(tag);
    uint64_t length = UINT64_MAX;
    for (const uint64_t next :
         {DT_SYMTAB, DT_STRTAB, DT_RELA, DT_REL, DT_JMPREL, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED}) {
      if (size(next) > start) length = std::min(length, size(next) - start);
    }
    if (length <= file.table(tag).size()) add(name, tag, length);
  }

  static const std::map<uint32_t, std::string> segment_names = {
      {PT_INTERP, ".interp"}, {PT_NOTE, ".note"}, {PT_DYNAMIC, ".dynamic"}, {PT_GNU_EH_FRAME, ".eh_frame_hdr"}};
  for (const Segment& segment : file.segments) {
    if (const auto name = segment_names.find(segment.type); name != segment_names.end()) {
      parts.push_back({name->second, range_of(segment.address, segment.file_size)});
    }
    if (file.machine == EM_ARM && segment.type == PT_ARM_EXIDX)
      parts.push_back({".ARM.exidx", range_of(segment.address, segment.file_size)});
  }
  return parts;
}

// What a core file leaves out has no place in the file, unlike what a truncation has lost.
void split_off_undumped(Mapping& mapping, std::vector<Mapping>& undumped) {
  if (mapping.file_size >= mapping.memory_size) return;
  Mapping& rest = undumped.emplace_back(mapping);
  rest.address = mapping.address + mapping.file_size;
  rest.memory_size -= mapping.file_size;
  rest.file_offset = rest.file_size = 0;
  mapping.memory_size = mapping.file_size;
}

}  // namespace

SectionRole role_of(const SectionHeader& section) {
  const std::string_view name = section.name;
  if ((section.flags & SHF_EXECINSTR) != 0) {
    const bool holds_stubs = name == ".plt" || name.starts_with(".plt.") || name == ".iplt" || name == ".MIPS.stubs";
    return holds_stubs ? SectionRole::stubs : SectionRole::code;
  }
  if (name == ".got" || name.starts_with(".got.") || name == ".igot.plt" || name == ".got2" || name == ".plt")
    return SectionRole::slots;
  for (const std::string_view prefix :
       {".eh_frame", ".gcc_except_table", ".interp", ".ARM.ex", ".sframe", ".gopclntab"}) {
    if (name.starts_with(prefix)) return SectionRole::metadata;
  }
  switch (section.type) {
    case SHT_PROGBITS:
    case SHT_NOBITS:
    case SHT_INIT_ARRAY:
    case SHT_FINI_ARRAY:
    case SHT_PREINIT_ARRAY:
      return SectionRole::data;
    default:
      return SectionRole::metadata;
  }
}

void map_segments(const File& file, Image& image) {
  std::vector<Mapping> mappings, undumped;
  for (const Segment& segment : file.segments) {
    if (segment.type != PT_LOAD) continue;
    const bool executable = (segment.flags & PF_X) != 0;
    mappings.push_back({fmt::format("{}{}", segment_prefix, mappings.size()), segment.address, segment.memory_size,
                        segment.offset, segment.file_size, executable, (segment.flags & PF_W) != 0,
                        executable ? SectionRole::mixed : SectionRole::data});
    if (file.type == ET_CORE) split_off_undumped(mappings.back(), undumped);
  }
  std::ranges::move(undumped, std::back_inserter(mappings));
  image.sections = map_sections(file.bytes, std::move(mappings), image.gaps);
  if (image.sections.empty()) return;
  // What a core file leaves out was not zero.
  for (Section& section : image.sections) section.zero_filled &= file.type != ET_CORE;
  const Section& first = image.sections.front();
  image.base = first.range.start - (first.file_offset.value <= first.range.start.value ? first.file_offset.value : 0);

  std::vector<Part> parts = parts_from_sections(file, image);
  const bool has_sections = !parts.empty();
  if (!has_sections) {
    parts = parts_from_tables(file, image);
    const Segment* index = file.segment(PT_GNU_EH_FRAME);
    attempt(image.gaps, [&] {
      parts.push_back(
          {".eh_frame", index != nullptr ? eh_frame_from_index(image, index->address) : search_for_eh_frame(image)});
    });
  }
  if (first.file_offset.value == 0)
    parts.push_back({std::string(headers_name), range_of(first.range.start, file.headers_size)});
  // Go's linker puts the section headers in the first segment.
  if (has_sections && file.section_table_offset - first.file_offset.value < first.bytes.size()) {
    const Address table = first.range.start + (file.section_table_offset - first.file_offset.value);
    parts.push_back({std::string(headers_name), range_of(table, file.section_table_size)});
  }
  image.sections = divide(image.sections, std::move(parts));
  // What no section claims is kept if it holds something, as code added to a finished program does.
  std::erase_if(image.sections, [&](const Section& section) {
    if (!has_sections) return false;
    const bool holds_entry = image.entry && section.range.contains(*image.entry);
    return section.name == headers_name ||
           (section.name.starts_with(segment_prefix) && is_padding(section.bytes) && !holds_entry);
  });
}

}  // namespace rea::native::elf
