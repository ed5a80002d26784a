#include "providers/builtin/linkage.h"

#include <algorithm>

#include "native/load/load.h"

namespace rea {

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
