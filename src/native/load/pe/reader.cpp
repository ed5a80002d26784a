#include <fmt/core.h>
#include <llvm/BinaryFormat/COFF.h>

#include <algorithm>

#include "native/load/debug/debug_link.h"
#include "native/load/entries.h"
#include "native/load/format_reader.h"
#include "native/load/pe/tables.h"
#include "native/load/unwind/eh_frame.h"

namespace rea::native {
namespace pe {
namespace {

namespace coff = llvm::COFF;

SectionRole role_of(std::string_view name) {
  for (const std::string_view prefix : {".reloc", ".pdata", ".xdata", ".edata", ".eh_fram", ".debug_", ".zdebug_",
                                        ".gnu_deb", ".gcc_exc", ".buildid", ".symtab"}) {
    if (name.starts_with(prefix)) return SectionRole::metadata;
  }
  return SectionRole::data;
}

Mapping mapping_of(const File& file, const SectionHeader& section, size_t index) {
  const Address address = file.base + section.rva;
  const bool holds_entry = file.entry_rva != 0 && file.entry_rva - section.rva < section.memory_size;
  // Without NX_COMPAT, 32-bit Windows runs code from any section.
  const bool executable = (section.flags & (coff::IMAGE_SCN_MEM_EXECUTE | coff::IMAGE_SCN_CNT_CODE)) != 0 ||
                          (holds_entry && (file.dll_characteristics & coff::IMAGE_DLL_CHARACTERISTICS_NX_COMPAT) == 0);
  // Bytes past the stated size are loaded too, up to the alignment, and patches are put there.
  const uint64_t mask = std::max(file.section_alignment, 1U) - 1;
  const uint64_t loaded = std::min<uint64_t>(section.file_size, (section.memory_size + mask) & ~mask);
  const Bytes slack = clipped(clipped(file.bytes, section.offset, loaded), section.memory_size);
  return {section.name.empty() ? fmt::format("section{}", index + 1) : std::string(section.name),
          address,
          executable && !is_padding(slack) ? loaded : section.memory_size,
          section.offset,
          section.file_size,
          executable,
          (section.flags & coff::IMAGE_SCN_MEM_WRITE) != 0,
          executable ? SectionRole::code : role_of(section.name)};
}

void read_base_relocations(const File& file, Image& image) {
  constexpr uint32_t header_size = 8;
  const AddressRange directory = file.directory(Directory::relocations);
  const uint16_t pointer_type = file.word_size == 8 ? coff::IMAGE_REL_BASED_DIR64 : coff::IMAGE_REL_BASED_HIGHLOW;
  ByteReader table = image.read_at(directory.start, "base relocations");
  while (table.offset() + header_size <= directory.size()) {
    const Address page = file.base + table.u32();
    const uint32_t size = table.u32();
    if (size == 0) return;
    if (size < header_size) table.fail(fmt::format("a block has size {}", size));
    for (ByteReader block(table.take(size - header_size), "base relocations"); block.remaining() >= 2;) {
      const uint16_t entry = block.u16();
      const Address slot = page + (entry & 0xfff);
      const Bytes word = image.bytes_at(slot);
      if (entry >> 12 != pointer_type || word.size() < file.word_size) continue;
      image.relocations.push_back({slot, {ByteReader(word, "slot").word(file.word_size)}});
    }
  }
}

void add_tls_callbacks(const File& file, Image& image) {
  const AddressRange directory = file.directory(Directory::tls);
  if (directory.size() == 0) return;
  ByteReader fields = image.read_at(directory.start, "TLS directory");
  const AddressRange initial{{fields.word(file.word_size)}, {fields.word(file.word_size)}};
  const Address list{fields.seek(3 * file.word_size).word(file.word_size)};
  if (initial.start < initial.end) image.thread_data = {initial, initial.size() + fields.u32()};
  ByteReader callbacks(image.bytes_at(list), "TLS callbacks");
  while (callbacks.remaining() >= file.word_size && callbacks.word(file.word_size) != 0) {
  }
  add_entry_array(image, range_of(list, callbacks.offset()), "tls_callback");
}

void add_function_starts(const Image& image, Address list, uint64_t count, size_t entry_size, CodeTables& tables) {
  if (count == 0) return;
  ByteReader entries = image.read_at(list, "the load configuration's functions");
  for (; count > 0; --count) {
    const Address start = image.base + ByteReader(entries.take(entry_size), "RVA").u32();
    if (image.is_executable(start)) tables.ranges.push_back({{start, start}});
  }
}

class Reader final : public FormatReader {
 public:
  explicit Reader(Bytes bytes) : file_(bytes) {}

  Format format() const override { return Format::pe; }
  std::string architecture() const override { return machine_name(file_.machine); }

  std::optional<std::string> build_id() const override {
    const auto record = file_.code_view();
    return record ? std::optional(record->id) : std::nullopt;
  }

  std::vector<std::string> debug_paths() const override {
    std::vector<std::string> paths = debug_link().paths();
    const auto record = file_.code_view();
    if (const auto name = record ? plain_file_name(record->path) : std::nullopt) paths.insert(paths.begin(), *name);
    return paths;
  }

  bool is_described_by(const FormatReader&, Bytes other_file) const override {
    return debug_link().matches(other_file);
  }

  void map(Image& image) override {
    image.gaps = file_.gaps;
    image.base = file_.base;
    image.data_model = {file_.word_size, 4};
    if (file_.entry_rva != 0) image.entry = file_.base + file_.entry_rva;
    map_file(image);
    imports_ = read_imports(file_, image);
    std::vector<Part> parts = std::move(imports_.parts);
    for (const Directory table : {Directory::exports, Directory::exceptions, Directory::relocations}) {
      // A size that is wrong must not hide code.
      if (!image.is_executable(file_.directory(table).start))
        parts.push_back({{}, within_section(image, file_.directory(table))});
    }
    image.sections = divide(image.sections, std::move(parts));
    if (file_.directory(Directory::relocations).size() != 0) {
      image.relocatable = attempt(image.gaps, [&] { read_base_relocations(file_, image); });
    }
    sort_by_slot(image.relocations);
    attempt(image.gaps, [&] { add_tls_callbacks(file_, image); });
    if (file_.directory(Directory::clr).size() != 0) add_gap(image.gaps, std::string(unread_managed_code));
  }

  void describe(const Image& image, Overview& overview) const override {
    pe::describe(file_, image, overview);
    if (imports_.is_complete) overview.dependencies = imports_.libraries;
  }

  void add_code_tables(const Image& image, CodeTables& tables) const override {
    attempt(tables.gaps, [&] { read_exception_directory(file_, image, tables); });
    // Stripping cuts the name to the eight letters that a section header holds.
    for (const std::string_view name : {".eh_frame", ".eh_fram"}) {
      if (const Section* frames = image.section_named(name)) read_eh_frame(image, *frames, tables);
    }
    const LoadConfig config = file_.load_config();
    attempt(tables.gaps, [&] {
      add_function_starts(image, config.call_targets, config.call_target_count, config.call_target_size, tables);
    });
    if (image.architecture == Architecture::x86) {
      attempt(tables.gaps, [&] { add_function_starts(image, config.handlers, config.handler_count, 4, tables); });
    }
  }

  void add_symbols(const Image& image, Names& names) const override {
    attempt(names.gaps, [&] { add_coff_symbols(file_, image, names); });
    // A debug file has the headers of its program, whose exports are read once.
    if (image.reader.get() == this) attempt(names.gaps, [&] { add_exports(file_, image, names); });
  }

  DwarfSections dwarf_sections(Gaps& gaps) const override {
    DwarfSections sections;
    for (const SectionHeader& section : file_.sections)
      add_dwarf_section(sections, section.name, file_.contents(section), gaps);
    return sections;
  }

 private:
  static AddressRange within_section(const Image& image, AddressRange range) {
    return range_of(range.start, std::min<uint64_t>(range.size(), image.bytes_at(range.start).size()));
  }

  void map_file(Image& image) const {
    std::vector<Mapping> mappings;
    mappings.reserve(file_.sections.size() + 1);
    for (const SectionHeader& section : file_.sections) mappings.push_back(mapping_of(file_, section, mappings.size()));
    // The headers are mapped too, and the smallest programs keep code or imports there.
    const auto is_in_headers = [&](Address address) {
      return address != file_.base && address - file_.base < file_.headers_size;
    };
    const bool executable = image.entry && is_in_headers(*image.entry);
    if (executable || is_in_headers(file_.directory(Directory::imports).start)) {
      mappings.push_back({"headers", file_.base, file_.headers_size, 0, file_.headers_size, executable, false,
                          executable ? SectionRole::mixed : SectionRole::metadata});
    }
    image.sections = map_sections(file_.bytes, std::move(mappings), image.gaps);
  }

  DebugLink debug_link() const {
    const auto section = std::ranges::find_if(
        file_.sections, [](const SectionHeader& header) { return header.name.starts_with(".gnu_deb"); });
    return {section == file_.sections.end() ? Bytes() : file_.contents(*section)};
  }

  File file_;
  ImportTables imports_;
};

}  // namespace
}  // namespace pe

std::unique_ptr<FormatReader> open_pe(Bytes file) { return std::make_unique<pe::Reader>(file); }

}  // namespace rea::native
