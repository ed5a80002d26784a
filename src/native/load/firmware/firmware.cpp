#include "native/load/firmware/firmware.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/load/firmware/cortex_m.h"
#include "native/load/firmware/records.h"
#include "native/load/layout.h"
#include "native/load/processors.h"
#include "native/load/real_mode.h"
#include "native/load/traces.h"

namespace rea::native {
namespace firmware {
namespace {

Error refusal(std::string cause) {
  return {ErrorCode::invalid_request, std::move(cause),
          fmt::format("For raw code give both base and architecture: one of {}.", processor_names())};
}

// Null if none is given.
const Processor* given_processor(const LoadOptions& options) {
  if (!options.architecture) return nullptr;
  if (const Processor* processor = processor_named(lowercase(*options.architecture))) return processor;
  throw refusal(fmt::format("load names the unknown architecture {}", in_quotes(*options.architecture)));
}

// The stack starts at or near the top of RAM, and RAM at a round address. Variables can be named once it is there.
void add_ram(Image& image, Address stack_top) {
  constexpr uint64_t roundness = 1 << 20;
  const AddressRange ram{{(stack_top.value - 1) & -roundness}, stack_top};
  const auto next =
      std::ranges::upper_bound(image.sections, ram.start, {}, [](const Section& s) { return s.range.end; });
  if (next == image.sections.end() || next->range.start >= ram.end)
    image.sections.insert(next, {{.name = "ram", .range = ram, .writable = true}, SectionRole::data});
}

class Reader final : public FirmwareReader {
 public:
  Reader(Bytes file, Records records, const LoadOptions& options)
      : records_(std::move(records)), file_size_(file.size()) {
    const Processor* processor = given_processor(options);
    const std::string declared = processor != nullptr ? std::string(processor->name) : records_.architecture;
    infers_com_ = processor == nullptr && declared == "x86_16";
    processor = processor_named(declared);
    image_ = {.file = records_.format == Format::raw ? file : records_.bytes,
              .format = records_.format,
              .raw_architecture = declared,
              .data_model = {4, 4},
              .gaps = records_.gaps};
    if (processor != nullptr) assume_processor(image_, *processor);
    place_pieces(options.base, processor != nullptr ? processor->address_bits : 32);
    if (declared.empty() || image_.architecture == Architecture::arm) tables_ = find_vector_tables(image_);
    if (!tables_.empty()) assume_processor(image_, *processor_named("thumb"));
    infers_processor_ = declared.empty();
    infers_base_ = records_.format == Format::raw && !options.base;
    add_entries();
  }

  bool has_vector_table() const { return !tables_.empty(); }

  std::optional<std::string> guess() const override {
    if (infers_com_)
      return "it is inferred to be a COM program, from a call to DOS near its start; load can say otherwise";
    if (tables_.empty() || (!infers_processor_ && !infers_base_)) return std::nullopt;
    const std::string base = "the base " + hex(image_.base);
    return fmt::format("{} inferred from what looks like a Cortex-M vector table at {}; load can say otherwise",
                       !infers_base_       ? "the processor is"
                       : infers_processor_ ? "the processor and " + base + " are"
                                           : base + " is",
                       hex(tables_.front().range.start));
  }

  Format format() const override { return records_.format; }
  std::string architecture() const override { return image_.raw_architecture; }
  std::optional<std::string> build_id() const override { return std::nullopt; }
  std::vector<std::string> debug_paths() const override { return {}; }
  bool is_described_by(const FormatReader& /*other*/, Bytes /*other_file*/) const override { return false; }

  void map(Image& image) override { image = image_; }

  void describe(const Image& image, Overview& overview) const override {
    overview.kind = !tables_.empty() ? "Cortex-M firmware" : records_.format == Format::raw ? "raw code" : "firmware";
    if (image.raw_architecture == "data") overview.kind = "data";
    if (image.architecture == Architecture::x86_16) {
      if (image.base == com_start) overview.kind = "COM program";
      overview.synthetic_layout = describe_segments(image);
    }
    if (overview.architecture.empty()) overview.architecture = "unknown";
    if (records_.format == Format::uf2) add_tool(overview, records_.label);
    if (records_.format == Format::s_record && !records_.label.empty()) add_tool(overview, "header: " + records_.label);
    if (image.section_named("ram") != nullptr)
      overview.synthetic_layout = "ram is inferred from the first stack pointer; the file holds none of its bytes";
    overview.size = file_size_;
  }

  void add_code_tables(const Image& /*image*/, CodeTables& tables) const override {
    for (const VectorTable& table : tables_) tables.data_in_code.push_back(table.range);
  }

  void add_symbols(const Image& /*image*/, Names& names) const override {
    const auto add = [&](Address address, uint64_t size, const std::string& name, SymbolKind kind) {
      names.symbols.push_back(
          {.address = address, .size = size, .name = name, .kind = kind, .source = NameSource::heuristic});
    };
    for (const VectorTable& table : tables_) {
      add(table.range.start, table.range.size(), "vector_table", SymbolKind::data);
      for (const auto& [address, name] : table.handlers) add(address, 0, name, SymbolKind::function);
    }
  }

  DwarfSections dwarf_sections(Gaps& /*gaps*/) const override { return {}; }

 private:
  // A base moves the lowest piece there, and the others with it.
  void place_pieces(std::optional<Address> base, unsigned address_bits) {
    const Address lowest = records_.pieces.front().address;
    const uint64_t span = records_.pieces.back().address + records_.pieces.back().size - lowest;
    const uint64_t top = address_bits < 64 ? uint64_t{1} << address_bits : UINT64_MAX;
    image_.base = base.value_or(lowest);
    if (base && (base->value > top || span > top - base->value))
      throw refusal(fmt::format("{} at base {} pass the end of the address space", counted(span, "byte"), hex(*base)));
    if (records_.entry) image_.entry = image_.base + (*records_.entry - lowest);
    const bool is_code = image_.raw_architecture != "data";
    std::vector<Mapping> mappings;
    mappings.reserve(records_.pieces.size());
    for (const auto& [address, offset, size] : records_.pieces) {
      mappings.push_back({records_.format == Format::raw ? "raw" : fmt::format("block{}", mappings.size()),
                          image_.base + (address - lowest), size, offset, size, is_code, false,
                          is_code ? SectionRole::mixed : SectionRole::data});
    }
    image_.sections = map_sections(image_.file, std::move(mappings), image_.gaps);
  }

  void add_entries() {
    for (const VectorTable& table : tables_) {
      // A linker that knows no entry point gives the start of the code, which is the table.
      if (image_.entry && table.range.contains(*image_.entry)) image_.entry.reset();
      for (const auto& [address, name] : table.handlers) {
        const Address thumb_entry = address + 1;
        if (image_.entry == address || image_.entry == thumb_entry) image_.entry.reset();
        image_.other_entries.push_back({thumb_entry, name});
      }
      add_ram(image_, table.stack_top);
    }
  }

  Records records_;
  uint64_t file_size_;
  Image image_;
  std::vector<VectorTable> tables_;
  bool infers_processor_ = false;
  bool infers_base_ = false;
  bool infers_com_ = false;
};

std::unique_ptr<FirmwareReader> open_raw(Bytes file, const LoadOptions& options) {
  const Processor* processor = given_processor(options);
  std::optional<Address> base = options.base;
  if (!base && (processor == nullptr || processor->architecture == Architecture::arm))
    base = base_from_vector_table(file);
  if (base && file.empty()) throw damaged("the file is empty");
  if (base) {
    auto reader = std::make_unique<Reader>(file, Records{.pieces = {{*base, 0, file.size()}}}, options);
    if (reader->has_vector_table() || (processor != nullptr && options.base)) return reader;
  }
  const bool is_com = processor != nullptr ? processor->architecture == Architecture::x86_16 : looks_like_com(file);
  if (is_com && !options.base && !file.empty())
    return std::make_unique<Reader>(file, Records{.pieces = {{com_start, 0, file.size()}}, .architecture = "x86_16"},
                                    options);
  if (processor != nullptr) throw refusal("load has an architecture but no base, and no vector table shows one");
  if (options.base) throw refusal("load has a base but no architecture; a file is never rebased");
  return nullptr;
}

}  // namespace
}  // namespace firmware

std::unique_ptr<FirmwareReader> open_firmware(Bytes file, const LoadOptions& options) {
  std::optional<firmware::Records> records = firmware::read_records(file);
  if (!records) return firmware::open_raw(file, options);
  if (records->pieces.empty()) {
    throw damaged(fmt::format("the {} file gives no bytes: {}", name_of(records->format),
                              records->gaps.empty() ? "it has no data record" : records->gaps.front()));
  }
  return std::make_unique<firmware::Reader>(file, std::move(*records), options);
}

}  // namespace rea::native
