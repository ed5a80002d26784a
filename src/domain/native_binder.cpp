#include "domain/native_binder.h"

#include <algorithm>

namespace rea {

// Of those with that name and the importer's processor, the one that lies nearest to it.
std::optional<size_t> NativeBinder::library_named(std::string_view name, size_t importer) {
  std::optional<std::pair<std::pair<bool, ptrdiff_t>, size_t>> best;
  for (const auto& [program, path, is_exact] : programs_.files_named(base_name(name))) {
    const std::pair rank(is_exact, programs_.nearness(path, importer));
    const bool fits = programs_.row(program).architecture == programs_.row(importer).architecture;
    if (fits && (!best || rank > best->first)) best = {rank, program};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

const std::vector<size_t>& NativeBinder::needed_by(size_t program) {
  const auto [known, is_new] = needed_.try_emplace(program, std::vector{program});
  std::vector<size_t>& order = known->second;
  for (size_t next = 0; is_new && next < order.size(); ++next) {
    for (const std::string& name : programs_.linkage(order[next]).needs) {
      const std::optional<size_t> library = library_named(name, order[next]);
      if (!library) programs_.missing.insert(name);
      if (library && std::ranges::count(order, *library) == 0) order.push_back(*library);
    }
  }
  return order;
}

std::optional<std::pair<size_t, Confidence>> NativeBinder::supplier_of(size_t importer, const std::string& name) {
  const auto supplies = [&](size_t program) {
    return program != importer && programs_.row(program).architecture == programs_.row(importer).architecture &&
           programs_.exports(program, name);
  };
  const ImportedName* import = import_in(programs_.linkage(importer), name);
  // Only ELF lets any library supply any name.
  if (import != nullptr && !import->library.empty() && programs_.row(importer).kind != "elf") {
    const std::optional<size_t> library = library_named(import->library, importer);
    const std::vector<size_t> chain = library ? needed_by(*library) : std::vector<size_t>();
    const auto found = std::ranges::find_if(chain, supplies);
    return found != chain.end() ? std::optional(std::pair(*found, Confidence::derived)) : std::nullopt;
  }
  for (const size_t program : needed_by(importer)) {
    if (supplies(program)) return std::pair(program, Confidence::derived);
  }
  // A plug-in takes names from whatever program loads it, and that program's libraries.
  for (const size_t host : programs_.named) {
    for (const size_t program : needed_by(host)) {
      if (supplies(program)) return std::pair(program, Confidence::inferred);
    }
  }
  return std::nullopt;
}

std::vector<Definition> NativeBinder::exports_named(size_t library, std::string name, Confidence confidence) {
  constexpr int most_forwards = 8;
  for (int forwards = 0; forwards < most_forwards; ++forwards) {
    const auto own = programs_.model(library);
    std::vector<Definition> found;
    std::string_view forward;  // a DLL's "OTHER.name"
    for (const CodeIndex::Symbol& symbol : own->index().symbols()) {
      if (!symbol.exported || spelling(own->index(), symbol) != name) continue;
      found.push_back({{library, symbol.address}, confidence});
      forward = own->index().text(symbol.library);
    }
    if (found.size() > 1) std::ranges::for_each(found, [](Definition& one) { one.confidence = Confidence::inferred; });
    if (forward.empty()) return found;
    const size_t dot = forward.rfind('.');
    const std::optional<size_t> next = library_named(forward.substr(0, dot), library);
    if (!next) break;
    library = *next;
    name = forward.substr(dot + 1);
  }
  return {};
}

std::vector<Definition> NativeBinder::definitions_of(size_t importer, const std::string& name) {
  const auto supplier = supplier_of(importer, name);
  return supplier ? exports_named(supplier->first, name, supplier->second) : std::vector<Definition>();
}

std::vector<Importer> NativeBinder::importers_of(Node node) {
  std::vector<Importer> importers;
  const auto own = programs_.model(node.program);
  for (const CodeIndex::Symbol& symbol : own->index().symbols_at(node.address)) {
    if (!symbol.exported && symbol.kind != SymbolKind::import) continue;
    programs_.read_linkage(programs_.native());
    const std::string name(spelling(own->index(), symbol));
    for (const size_t program : programs_.native()) {
      if (program == node.program || import_in(programs_.linkage(program), name) == nullptr) continue;
      const auto supplier = supplier_of(program, name);
      if (symbol.kind == SymbolKind::import ? !supplier : supplier && supplier->first == node.program)
        importers.push_back({program, name,
                             symbol.name_is_shared ? Confidence::inferred
                             : supplier            ? supplier->second
                                                   : Confidence::derived});
    }
  }
  return importers;
}

}  // namespace rea
