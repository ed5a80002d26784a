#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/debug/debug_link.h"
#include "native/load/details/core.h"
#include "native/load/elf/describe.h"
#include "native/load/elf/mapping.h"
#include "native/load/elf/processor.h"
#include "native/load/elf/symbols.h"
#include "native/load/entries.h"
#include "native/load/format_reader.h"
#include "native/load/layout.h"
#include "native/load/unwind/eh_frame.h"

namespace rea::native {
namespace elf {
namespace {

struct EntryArray {
  std::string_view name;
  uint64_t address_tag;
  uint64_t size_tag;
};

void add_entries(const File& file, Image& image) {
  if (const auto init = file.tag(DT_INIT)) image.other_entries.push_back({{*init}, "init"});
  if (const auto fini = file.tag(DT_FINI)) image.other_entries.push_back({{*fini}, "fini"});
  for (const auto& [name, address_tag, size_tag] : {EntryArray{"preinit_array", DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ},
                                                    {"init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ},
                                                    {"fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ},
                                                    {"ctors", DT_NULL, DT_NULL},
                                                    {"dtors", DT_NULL, DT_NULL}}) {
    if (const auto address = file.tag(address_tag)) {
      add_entry_array(image, range_of({*address}, file.tag(size_tag).value_or(0)), name);
    } else if (const Section* section = image.section_named(fmt::format(".{}", name))) {
      add_entry_array(image, section->range, name);
    }
  }
  for (const Relocation& ifunc : image.ifunc_slots) image.other_entries.push_back({ifunc.target, "ifunc resolver"});
  // Another file may be the only one to call it.
  Gaps told_with_the_names;
  attempt(told_with_the_names, [&] {
    const SymbolTable exports = SymbolTable::dynamic(file);
    for (size_t index = 1; index < exports.size(); ++index) {
      if (const Symbol symbol = exports[index]; symbol.type == STT_GNU_IFUNC && symbol.is_defined())
        image.other_entries.push_back({symbol.address, "ifunc resolver"});
    }
  });
}

std::string expand_section(const File& file, const SectionHeader& section) {
  ByteReader header = file.reader(file.contents(section), section.name);
  const uint32_t method = header.u32();
  const uint64_t size = header.seek(file.word_size).word(file.word_size);
  header.take(file.word_size);  // alignment
  return expand(header.take(header.remaining()), method == ELFCOMPRESS_ZLIB ? Compression::zlib : Compression::zstd,
                size);
}

class Reader final : public FormatReader {
 public:
  explicit Reader(Bytes bytes) : file_(bytes) {}

  Format format() const override { return Format::elf; }
  std::string architecture() const override { return machine_name(file_); }

  std::optional<std::string> build_id() const override {
    constexpr size_t longest = 64;
    for (const Note& note : file_.notes()) {
      if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID && !note.contents.empty()) {
        return hex_digits(clipped(note.contents, 0, longest));
      }
    }
    return std::nullopt;
  }

  std::vector<std::string> debug_paths() const override {
    if (file_.type == ET_CORE) return mapped_file_paths(load_image(file_.bytes, {}));
    std::vector<std::string> paths = debug_link().paths();
    if (const auto id = build_id()) {
      paths.insert(paths.begin(), fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id->substr(0, 2), id->substr(2)));
    }
    return paths;
  }

  bool is_described_by(const FormatReader& other, Bytes other_file) const override {
    const auto id = build_id();
    return id ? id == other.build_id() : debug_link().matches(other_file);
  }

  void map(Image& image) override {
    image.gaps = file_.gaps;
    image.data_model = {file_.word_size, file_.word_size, file_.order};
    read_convention(file_, image);
    if (file_.type == ET_REL) {
      linked_object_ = link_object(file_, image);
    } else {
      if (file_.entry.value != 0) image.entry = file_.entry;
      map_segments(file_, image);
      link_dynamically(file_, image);
      find_got(image);
      find_thread_data(image);
    }
    sort_by_slot(image.relocations);
    add_entries(file_, image);
  }

  void describe(const Image& image, Overview& overview) const override { elf::describe(file_, image, overview); }

  void add_code_tables(const Image& image, CodeTables& tables) const override {
    if (const Section* frames = image.section_named(".eh_frame")) read_eh_frame(image, *frames, tables);
    attempt(tables.gaps, [&] { tables.data_in_code = data_in_code(file_, image); });
    if (image.architecture != Architecture::arm) return;
    read_arm_unwind_index(file_, image, tables);
    attempt(tables.gaps, [&] { tables.is_thumb = instruction_sets(file_); });
  }

  void add_symbols(const Image&, Names& names) const override { elf::add_symbols(file_, names); }

  DwarfSections dwarf_sections(Gaps& gaps) const override {
    DwarfSections sections;
    for (const SectionHeader& section : file_.sections) {
      const auto name = dwarf_section_name(section.name);
      if (!name || section.type == SHT_NOBITS || sections.contains(*name)) continue;
      if ((section.flags & SHF_COMPRESSED) == 0)
        add_dwarf_section(sections, section.name, file_.contents(section), gaps);
      std::string& contents = sections[*name];
      attempt(gaps, [&] {
        if ((section.flags & SHF_COMPRESSED) != 0) contents = expand_section(file_, section);
        if (file_.type == ET_REL) relocate_debug_section(file_, section, contents);
      });
    }
    return sections;
  }

 private:
  DebugLink debug_link() const {
    const SectionHeader* section = file_.section(".gnu_debuglink");
    return {section == nullptr ? Bytes() : file_.contents(*section), file_.order};
  }

  void find_got(Image& image) const {
    if (file_.machine == EM_RISCV) return;
    if (file_.machine == EM_MIPS) {
      image.got = mips_global_pointer(file_);
    } else if (const auto address = file_.tag(file_.machine == EM_PPC ? DT_PPC_GOT : DT_PLTGOT)) {
      image.got = Address{*address};
    } else if (const Section* plt_slots = image.section_named(".got.plt")) {
      image.got = plt_slots->range.start;
    } else if (const Section* slots = image.section_named(".got")) {
      image.got = slots->range.start;
    }
  }

  void find_thread_data(Image& image) const {
    const Segment* segment = file_.segment(PT_TLS);
    if (segment == nullptr) return;
    const bool is_executable = file_.type == ET_EXEC || (file_.tag(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0;
    image.thread_data = {range_of(segment->address, segment->file_size), segment->memory_size,
                         std::max<uint64_t>(segment->alignment, 1), is_executable};
  }

  File file_;
  std::vector<uint8_t> linked_object_;
};

}  // namespace
}  // namespace elf

std::unique_ptr<FormatReader> open_elf(Bytes file) { return std::make_unique<elf::Reader>(file); }

}  // namespace rea::native
