#include "dotnet/native_part.h"

#include <algorithm>

#include "native/discover/strings.h"

namespace rea::dotnet {
namespace {

native::RangeSet managed_ranges(const Assembly& assembly, const CodeFacts& facts) {
  std::vector<AddressRange> ranges{assembly.metadata_range()};
  for (const StringFacts& string : facts.strings) ranges.push_back(string.range);
  for (const FunctionFacts& function : facts.functions) {
    const Address header =
        assembly.file.base + assembly.tables.number(column::method_rva, assembly.method_at(function.entry));
    for (const AddressRange& range : function.ranges) ranges.push_back({header, range.end});
  }
  return native::merged(std::move(ranges));
}

bool overlaps(const native::RangeSet& set, AddressRange range) {
  const auto next = std::ranges::upper_bound(set, range.start, {}, &AddressRange::end);
  return next != set.end() && next->start < range.end;
}

template <class Row>
void append(std::vector<Row>& rows, std::vector<Row> more) {
  std::ranges::move(more, std::back_inserter(rows));
}

// jmp [slot], by which Windows once started the runtime. Says whether there is one, for the only import.
bool add_entry_stub(const native::Image& image, CodeFacts& facts) {
  constexpr size_t size = 6;
  const Bytes code = image.entry ? image.bytes_at(*image.entry) : Bytes();
  if (code.size() < size || !as_text(code).starts_with("\xff\x25")) return false;
  FunctionFacts stub{
      .entry = *image.entry, .origin = FunctionOrigin::stub, .ranges = {{*image.entry, *image.entry + size}}};
  if (std::ranges::count(facts.functions, stub.entry, &FunctionFacts::entry) != 0) return false;
  const bool has_import = image.imports.size() == 1 && !image.imports.front().slots.empty();
  if (has_import) stub.references.push_back({stub.entry, image.imports.front().slots.front(), ReferenceKind::jump});
  facts.functions.push_back(std::move(stub));
  return has_import;
}

}  // namespace

std::vector<Region> regions_of(const Assembly& assembly, std::span<const Region> sections) {
  const AddressRange metadata = assembly.metadata_range();
  std::vector<Region> regions;
  for (const Region& section : sections) {
    const auto inside = [&](Address address) {
      return std::clamp(address, section.range.start, std::max(section.range.start, section.range.end));
    };
    const std::array cuts{section.range.start, inside(metadata.start), inside(metadata.end), section.range.end};
    for (size_t part = 0; part < 3; ++part) {
      if (cuts[part] >= cuts[part + 1]) continue;
      const uint64_t offset = cuts[part] - section.range.start;
      Region& region = regions.emplace_back(section);
      region.range = {cuts[part], cuts[part + 1]};
      region.file_offset.value += offset;
      region.bytes = clipped(section.bytes, offset, region.range.size());
      region.executable &= part != 1;
    }
  }
  return regions;
}

void add_loader_parts(const Assembly& assembly, const native::Image& image, unsigned jobs, CodeFacts& facts) {
  // Resources lie in the section of code, where no text is looked for.
  native::Image data = image;
  for (native::Section& section : data.sections) {
    if (section.range.contains(assembly.metadata_range().start)) section.role = native::SectionRole::data;
  }
  std::vector<AddressRange> occupied = managed_ranges(assembly, facts);
  if (const native::Section* code = image.section_at(assembly.metadata_range().start))
    append(occupied, native::uncovered(code->range, std::array{assembly.resource_range()}));
  append(facts.strings, native::find_strings(data, native::merged(std::move(occupied)), {}, jobs));

  // As in a native file, the import is its stub, and the slot stands in for it.
  const bool has_stub = add_entry_stub(image, facts);
  for (const native::Import& import : image.imports) {
    if (import.slots.empty()) continue;
    facts.symbols.push_back({.address = has_stub ? *image.entry : import.slots.front(),
                             .name = import.name,
                             .library = import.library,
                             .kind = SymbolKind::import,
                             .source = NameSource::import_table});
    if (!has_stub) continue;
    facts.forwards.push_back({import.slots.front(), *image.entry});
    facts.symbols.push_back({.address = import.slots.front(),
                             .name = import.name + "@iat",
                             .library = import.library,
                             .kind = SymbolKind::data,
                             .source = NameSource::stub});
  }
}

void add_machine_code(const Assembly& assembly, CodeFacts machine, CodeFacts& facts) {
  const native::RangeSet managed = managed_ranges(assembly, facts);
  const auto is_managed = [&](AddressRange range) { return overlaps(managed, range); };
  std::erase_if(machine.functions,
                [&](const FunctionFacts& function) { return std::ranges::any_of(function.ranges, is_managed); });
  std::erase_if(machine.strings, [&](const StringFacts& string) { return is_managed(string.range); });
  std::erase_if(machine.pointers,
                [&](const Reference& pointer) { return is_managed({pointer.from, pointer.from + 1}); });
  for (const AddressRange& range : machine.unclaimed_code)
    append(facts.unclaimed_code, native::uncovered(range, managed));
  append(facts.functions, std::move(machine.functions));
  append(facts.strings, std::move(machine.strings));
  append(facts.pointers, std::move(machine.pointers));
  append(facts.symbols, std::move(machine.symbols));
  append(facts.code_gaps, std::move(machine.code_gaps));
  append(facts.symbol_gaps, std::move(machine.symbol_gaps));
  append(facts.string_gaps, std::move(machine.string_gaps));
  facts.forwards = std::move(machine.forwards);
  facts.provider_data = std::move(machine.provider_data);
}

}  // namespace rea::dotnet
