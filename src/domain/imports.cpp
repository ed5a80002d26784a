#include "domain/imports.h"

#include <fmt/core.h>

#include <algorithm>

#include "domain/crossings.h"
#include "domain/jni_names.h"

namespace rea {

const CodeIndex::Symbol* import_at(const CodeIndex& index, Address address) {
  const auto symbols = index.symbols_at(address);
  const auto found = std::ranges::find(symbols, SymbolKind::import, &CodeIndex::Symbol::kind);
  return found != symbols.end() ? &*found : nullptr;
}

bool is_native_call(std::string_view library) {
  return library == jni_library || library.starts_with(platform_invoke_prefix);
}

std::optional<std::string> native_call_at(const CodeIndex& index, Address address) {
  const CodeIndex::Symbol* import = import_at(index, address);
  if (import == nullptr) return std::nullopt;
  const std::string_view library = index.text(import->library), name = index.text(import->mangled);
  if (library.starts_with(platform_invoke_prefix))
    return fmt::format("{} in the native library {}", name, library.substr(platform_invoke_prefix.size()));
  const std::vector<std::string> exports = library == jni_library ? jni_export_names(name) : std::vector<std::string>();
  if (exports.empty()) return std::nullopt;
  return exports.front() + " in a native library, or what one registers for it";
}

}  // namespace rea
