#include "domain/fingerprints.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/tally.h"
#include "domain/declaration_source.h"
#include "domain/function_shape.h"
#include "domain/names.h"
#include "domain/positions.h"

namespace rea {
namespace {

// FNV-1a, which is the same on every machine. Nothing is called unchanged on the word of this hash.
uint32_t hashed(std::string_view text, uint32_t hash = 2166136261) {
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619;
  return hash;
}

struct Parts {
  std::string_view mnemonic;
  std::string form;     // all but the numbers
  std::string numbers;  // with the brackets around them
  std::string_view referent;
};

Parts parts_of(std::string_view code) {
  Parts parts{code.substr(0, code.find(' '))};
  const size_t mark = code.rfind('?');
  if (const size_t after = code.find(' ', mark); mark != std::string_view::npos && after != std::string_view::npos)
    parts.referent = code.substr(code.rfind(' ') + 1);
  for (size_t at = 0; at < code.size(); ++at) {
    const size_t end = code.substr(at).starts_with("0x") ? code.find_first_not_of("0123456789abcdef", at + 2) : at;
    parts.numbers += code.substr(at, end - at);
    at = end;
    if (at >= code.size()) break;
    parts.form += code[at];
    if (std::string_view("[],?").contains(code[at])) parts.numbers += code[at];
  }
  return parts;
}

void add_lines(const FunctionShape& shape, Fingerprint& print) {
  print.parts.assign(4, 0);
  const auto add = [&](Difference part, std::string_view text) {
    uint32_t& hash = print.parts[static_cast<size_t>(part)];
    if (!text.empty()) hash = hashed(text, hash + 1);
  };
  uint32_t previous = 0;
  for (const ShapeLine& line : shape.lines) {
    const Parts parts = parts_of(line.code);
    add(Difference::instructions, parts.form);
    add(Difference::constants, parts.numbers);
    add(Difference::strings, line.strings);
    add(Difference::data, line.data);
    // Registers are left out of the features, as the next version will have chosen others.
    const uint32_t mnemonic = hashed(parts.mnemonic);
    print.features.push_back(hashed(parts.numbers, mnemonic));
    print.features.push_back(hashed(parts.mnemonic, std::exchange(previous, mnemonic)));
    const bool is_import = !parts.referent.empty() && !std::string_view("+-0").contains(parts.referent[0]);
    for (const std::string_view landmark :
         {is_import ? parts.referent : "", std::string_view(line.strings), std::string_view(line.data)}) {
      if (!landmark.empty()) print.landmarks.push_back(hashed(landmark));
    }
  }
}

// The rest is for loaders and unwinders, and changes whenever code moves.
bool holds_own_data(const Region& region) {
  const std::array words{"data", "const", "cstring", ".tls"};
  const std::array others{"pdata", "xdata", "idata", "edata"};
  const auto is_named = [&](std::string_view word) { return region.name.contains(word); };
  return !region.executable && !region.bytes.empty() && std::ranges::any_of(words, is_named) &&
         std::ranges::none_of(others, is_named);
}

// In a table of names and functions, such as a program's commands, the name before a function is its landmark.
void add_label(const CodeModel& model, Fingerprint& print) {
  constexpr size_t most_looked_at = 64;
  const CodeIndex& index = model.index();
  const size_t word = model.program().data_model().pointer_size;
  for (const CodeIndex::Edge& edge : index.edges_into({print.address, print.address + 1}, most_looked_at)) {
    if (edge.kind != ReferenceKind::pointer) continue;
    for (const CodeIndex::Edge& before : index.pointers_in({edge.from - word, edge.from})) {
      if (const auto text = string_at(index, before.to, most_looked_at)) print.landmarks.push_back(hashed(*text, 1));
    }
  }
}

}  // namespace

BuildPrint fingerprint_build(const CodeModel& model) {
  const CodeIndex& index = model.code();
  std::vector<const CodeIndex::Function*> functions;
  for (const CodeIndex::Function& function : index.functions()) {
    if (function.origin != FunctionOrigin::stub) functions.push_back(&function);
  }
  const Shaper shaper(model);
  BuildPrint build{.functions = std::vector<Fingerprint>(functions.size()),
                   .coverage = model.code_coverage(),
                   .is_source = is_source(model)};
  Tally tally(model.progress(), "reading functions", functions.size());
  parallel_for(functions.size(), model.jobs(), [&](size_t number) {
    tally.add();
    const CodeIndex::Function& function = *functions[number];
    FunctionShape shape = shaper.shape(function);
    Fingerprint& print = build.functions[number] = {place_at(index, function.entry),
                                                    own_name(index, function.entry),
                                                    index.size(function),
                                                    0,
                                                    shape.is_whole,
                                                    shape.digest()};
    for (const AddressRange& range : index.ranges(function)) {
      if (range.contains(function.entry)) print.first_part = range.end - function.entry;
    }
    set_position(print, position_of(model, function.entry));
    add_lines(shape, print);
    add_label(model, print);
    std::ranges::sort(print.features);
    std::ranges::sort(print.landmarks);
    print.globals = std::move(shape.globals);
    for (const CodeIndex::Edge& edge : index.edges(function)) {
      if (!build.is_source && !edge.transfers_control() && index.string_containing(edge.to) == nullptr)
        print.tables.push_back(edge.to);
    }
    for (const Address entry : shape.functions) {
      const auto other = std::ranges::lower_bound(functions, entry, {}, &CodeIndex::Function::entry);
      if (other != functions.end() && (*other)->entry == entry) print.functions.push_back(other - functions.begin());
    }
  });
  for (const CodeIndex::Symbol& symbol : index.symbols()) {
    const Region* region = model.region_at(symbol.address);
    if (symbol.kind == SymbolKind::data && symbol.is_observed() && region != nullptr && region->writable)
      build.named_globals.push_back({symbol.address, std::string(index.text(symbol.name))});
    if (symbol.kind == SymbolKind::import)
      build.imports.push_back({symbol.address, std::string(index.text(symbol.name))});
  }
  for (const Region& region : model.program().regions()) {
    if (!build.is_source && holds_own_data(region))
      std::ranges::move(shaper.loose_data(region.range), std::back_inserter(build.loose_data));
  }
  if (const auto* source = dynamic_cast<const DeclarationSource*>(&model.program())) {
    std::vector<std::string> gaps;
    std::ranges::move(source->declared_data(gaps), std::back_inserter(build.loose_data));
    for (const std::string& gap : gaps) build.coverage.add_gap(gap);
  }
  return build;
}

}  // namespace rea
