#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "native/load/debug/debug_info.h"
#include "native/load/demangle.h"
#include "native/load/details/parts.h"
#include "native/load/go_table.h"
#include "native/load/powerpc.h"

namespace rea::native {
namespace {

// Several tables may list one symbol. The first of them gives the source, and the others what it lacks.
void merge_duplicates(std::vector<SymbolFacts>& symbols) {
  const auto identity = [](const SymbolFacts& symbol) { return std::tie(symbol.address, symbol.name); };
  std::ranges::stable_sort(symbols, {}, identity);
  std::vector<SymbolFacts> merged;
  merged.reserve(symbols.size());
  for (SymbolFacts& symbol : symbols) {
    if (merged.empty() || identity(merged.back()) != identity(symbol)) {
      merged.push_back(std::move(symbol));
      continue;
    }
    SymbolFacts& first = merged.back();
    first.exported |= symbol.exported;
    if (first.mangled.empty()) first.mangled = std::move(symbol.mangled);
    if (first.size == 0) first.size = symbol.size;
    if (first.kind == SymbolKind::label) first.kind = symbol.kind;
  }
  symbols = std::move(merged);
}

// Of the names at one address, a reader expects the public one: puts rather than _IO_puts.
auto rank(const SymbolFacts& symbol) {
  const bool is_guess = symbol.source == NameSource::heuristic;
  const bool is_plain_debug_name = symbol.source == NameSource::dwarf;
  return std::tuple(symbol.address, symbol.kind == SymbolKind::label, is_guess, !symbol.exported, is_plain_debug_name,
                    symbol.size == 0, symbol.name.find_first_not_of('_'), symbol.name.size());
}

void demangle(const Image& image, std::vector<SymbolFacts>& symbols) {
  Allowance allowance(image.file, "demangled names");
  for (SymbolFacts& symbol : symbols) {
    std::string plain = demangled(symbol.name);
    if (plain == symbol.name) continue;
    // Templates make real names many times longer, and a small program may have a large debug file.
    constexpr size_t usual_growth = 16;
    allowance.spend(plain.size() - std::min(plain.size(), usual_growth * symbol.name.size()));
    if (symbol.mangled.empty()) symbol.mangled = std::move(symbol.name);
    symbol.name = std::move(plain);
  }
}

void note_unused_imports(const Image& image, Gaps& gaps) {
  std::vector<std::string> unused;
  for (const Import& import : image.imports) {
    if (import.slots.empty()) unused.push_back(import.name);
  }
  if (!unused.empty()) add_gap(gaps, "imports that no slot holds are not listed: " + joined(unused, ", "));
}

}  // namespace

Names read_names(const Image& image, DebugFiles debug_files) {
  Names names;
  image.reader->add_symbols(image, names);
  note_unused_imports(image, names.gaps);
  const DebugInfo debug = find_debug_info(image, debug_files, names.gaps);
  if (debug.separate_file) debug.separate_file->add_symbols(image, names);
  for (const GoFunction& function : read_go_functions(image, names.gaps)) {
    if (function.name.empty()) continue;
    names.symbols.push_back({function.range.start,
                             function.range.size(),
                             std::string(function.name),
                             {},
                             {},
                             SymbolKind::function,
                             NameSource::go_table});
  }
  add_objc_methods(image, names);
  for (const auto& source : debug.sources) attempt(names.gaps, [&] { source->add_symbols(names); });
  if (image.architecture == Architecture::ppc)
    std::ranges::move(find_register_routines(image), std::back_inserter(names.symbols));
  merge_duplicates(names.symbols);
  attempt(names.gaps, [&] { demangle(image, names.symbols); });
  std::ranges::stable_sort(names.symbols, {}, rank);
  return names;
}

}  // namespace rea::native
