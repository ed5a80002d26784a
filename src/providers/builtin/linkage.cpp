#include "providers/builtin/linkage.h"

#include <algorithm>
#include <set>

#include "domain/bytecode_files.h"
#include "domain/crossings.h"
#include "native/load/load.h"

#include "providers/builtin/builtin.h"

namespace rea {

Linkage read_assembly_linkage(Bytes file) {
  const std::unique_ptr<Program> program = open_builtin({file});
  const auto* assembly = dynamic_cast<const AssemblyDirectory*>(program.get());
  if (assembly == nullptr) return {};
  Linkage linkage{assembly->referenced_assemblies()};
  const std::vector<std::string> native_exports = read_linkage(file, {}).exports;
  std::set<std::string> words(native_exports.begin(), native_exports.end());
  for (const std::string_view name : assembly->declared_names()) {
    for (std::string& word : words_of(name)) words.insert(std::move(word));
  }
  linkage.exports.assign(words.begin(), words.end());
  return linkage;
}

Linkage read_linkage(Bytes file, const LoadOptions& load) {
  const native::Image image = native::load_image(file, load);
  Linkage linkage{native::read_overview(image).dependencies.value_or(std::vector<std::string>())};
  for (const native::Import& import : image.imports) linkage.imports.push_back({import.name, import.library});
  for (const SymbolFacts& symbol : native::read_names(image, {}).symbols) {
    if (symbol.exported) linkage.exports.emplace_back(linked_name(symbol.name, symbol.mangled));
  }
  std::ranges::sort(linkage.imports, {}, &ImportedName::name);
  std::ranges::sort(linkage.exports);
  return linkage;
}

}  // namespace rea
