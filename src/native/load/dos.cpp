// MZ programs for DOS. They have no addresses of their own, so they are put where disassemblers put them.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/format_reader.h"
#include "native/load/layout.h"
#include "native/load/real_mode.h"

namespace rea::native {
namespace {

constexpr uint64_t page = 512, load_segment = 0x1000;

Address loaded(uint64_t segment) { return {(load_segment + segment) % segment_size * paragraph}; }

struct Header {
  explicit Header(Bytes file) {
    ByteReader reader(file, "DOS header");
    const uint64_t in_last_page = reader.seek(2).u16(), pages = reader.u16();
    end = pages * page - (in_last_page != 0 && pages != 0 ? page - std::min(in_last_page, page) : 0);
    relocation_count = reader.u16();
    start = reader.u16() * paragraph;
    extra = reader.u16() * paragraph;
    const uint64_t offset = reader.seek(0x14).u16();
    code_segment = loaded(reader.u16());
    entry = code_segment + offset;
    relocations_offset = reader.u16();
  }

  uint64_t start = 0, end = 0;  // of the load module, in the file
  uint64_t extra = 0;           // memory that follows it
  uint64_t relocations_offset = 0, relocation_count = 0;
  Address code_segment, entry;
};

class DosReader final : public FormatReader {
 public:
  explicit DosReader(Bytes file) : header_(file) {}

  Format format() const override { return Format::dos; }
  std::string architecture() const override { return "x86_16"; }
  std::optional<std::string> build_id() const override { return std::nullopt; }
  std::vector<std::string> debug_paths() const override { return {}; }
  bool is_described_by(const FormatReader& /*other*/, Bytes /*other_file*/) const override { return false; }

  void map(Image& image) override {
    const uint64_t size = header_.end - header_.start;
    image.data_model = {2, 4};
    image.base = {load_segment * paragraph};
    image.entry = header_.entry;
    Segments segments = relocate(image);
    image.sections = map_sections(
        relocated_, {{"module", image.base, size + header_.extra, header_.start, size, true, true, SectionRole::mixed}},
        image.gaps);
    if (image.file.size() > header_.end)
      add_gap(image.gaps, "what follows the load module, such as an overlay, is not mapped");
    decoder = complete_real_mode(image, std::move(segments));
  }

  void describe(const Image& image, Overview& overview) const override {
    overview.kind = "executable";
    overview.synthetic_layout = "loaded at segment 0x1000; " + describe_segments(image);
    overview.dependencies.emplace();
  }

  void add_code_tables(const Image& /*image*/, CodeTables& /*tables*/) const override {}
  void add_symbols(const Image& /*image*/, Names& /*names*/) const override {}
  DwarfSections dwarf_sections(Gaps& /*gaps*/) const override { return {}; }

 private:
  // Each relocation adds the load segment to one word, which shows where a segment starts.
  Segments relocate(Image& image) {
    relocated_.assign(image.file.begin(), image.file.begin() + static_cast<ptrdiff_t>(header_.end));
    Segments segments{{header_.code_segment, std::min(header_.code_segment, image.base)}};
    ByteReader table(clipped(image.file, header_.relocations_offset, 4 * header_.relocation_count), "relocations");
    while (table.remaining() >= 4) {
      const uint64_t offset = table.u16();
      const Address fixup = loaded(table.u16()) + offset;
      if (fixup < image.base || header_.start + (fixup - image.base) + 2 > header_.end) continue;
      uint8_t* const word = &relocated_[header_.start + (fixup - image.base)];
      const Address segment = loaded(word[0] | word[1] << 8);
      word[0] = static_cast<uint8_t>(segment.value / paragraph);
      word[1] = static_cast<uint8_t>(segment.value / paragraph >> 8);
      segments.starts.push_back(segment);
      segments.fixups.push_back(fixup);
    }
    if (const uint64_t lost = header_.relocation_count - segments.fixups.size()) {
      add_gap(image.gaps, fmt::format("{} of {} at offset {:#x} lie outside the file or its load module", lost,
                                      counted(header_.relocation_count, "relocation"), header_.relocations_offset));
    }
    std::ranges::sort(segments.starts);
    std::ranges::sort(segments.fixups);
    return segments;
  }

  Header header_;
  std::vector<uint8_t> relocated_;  // the file, as far as it is loaded
};

}  // namespace

// The stub of a newer format has its relocations at 0x40 or later, which leaves room to point at that format's header.
bool is_dos(Bytes file) {
  constexpr uint64_t header_size = 0x1c, stub_relocations = 0x40;
  if (file.size() < header_size) return false;
  const Header header(file);
  const uint64_t next = file.size() >= stub_relocations ? ByteReader(file, "DOS header").seek(0x3c).u32() : 0;
  const std::string_view signature = as_text(clipped(file, next, 2));
  const bool is_stub = signature == "PE" || (header.relocations_offset >= stub_relocations &&
                                             (signature == "NE" || signature == "LE" || signature == "LX" ||
                                              (next >= file.size() && header.end < file.size())));
  return !is_stub && header.start >= header_size && header.start < header.end && header.end <= file.size();
}

std::unique_ptr<FormatReader> open_dos(Bytes file) { return std::make_unique<DosReader>(file); }

}  // namespace rea::native
