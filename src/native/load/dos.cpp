// MZ programs for DOS. They have no addresses of their own, so they are put where disassemblers put them.

#include "native/load/format_reader.h"
#include "native/load/layout.h"

namespace rea::native {
namespace {

constexpr uint64_t paragraph = 16, page = 512, load_segment = 0x1000;

struct Header {
  explicit Header(Bytes file) {
    ByteReader reader(file, "DOS header");
    const uint64_t in_last_page = reader.seek(2).u16(), pages = reader.u16();
    end = pages * page - (in_last_page != 0 && pages != 0 ? page - std::min(in_last_page, page) : 0);
    start = reader.seek(8).u16() * paragraph;
    extra = reader.u16() * paragraph;
    const uint64_t offset = reader.seek(0x14).u16();
    entry = {(load_segment + reader.u16()) % 0x10000 * paragraph + offset};
    relocations_offset = reader.u16();
  }

  uint64_t start = 0, end = 0;  // of the load module, in the file
  uint64_t extra = 0;           // memory that follows it
  uint64_t relocations_offset = 0;
  Address entry;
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
    image.sections = map_sections(
        image.file, {{"module", image.base, size + header_.extra, header_.start, size, true, true, SectionRole::mixed}},
        image.gaps);
    if (image.file.size() > header_.end)
      add_gap(image.gaps, "what follows the load module, such as an overlay, is not mapped");
  }

  void describe(const Image& /*image*/, Overview& overview) const override {
    overview.kind = "executable";
    overview.synthetic_layout = "loaded at segment 0x1000; an address is 16 times the segment, plus the offset";
    overview.dependencies.emplace();
  }

  void add_code_tables(const Image& /*image*/, CodeTables& /*tables*/) const override {}
  void add_symbols(const Image& /*image*/, Names& /*names*/) const override {}
  DwarfSections dwarf_sections(Gaps& /*gaps*/) const override { return {}; }

 private:
  Header header_;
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
