#include "domain/registered_functions.h"

#include <algorithm>

#include "domain/code_model.h"
#include "domain/function_shape.h"
#include "domain/jni_names.h"

namespace rea {

// An add-on exports a function for Node to call, or imports one to announce itself.
bool is_addon(const CodeIndex& index) {
  return std::ranges::any_of(index.symbols(), [&](const CodeIndex::Symbol& symbol) {
    const std::string_view name = index.text(symbol.name);
    if (symbol.kind == SymbolKind::import) return name == "napi_module_register" || name == "node_module_register";
    return symbol.exported &&
           (name.starts_with("napi_register_module_v") || name.starts_with("node_register_module_v"));
  });
}

bool is_jni_library(const CodeIndex& index) {
  return std::ranges::any_of(index.symbols(), [&](const CodeIndex::Symbol& symbol) {
    return symbol.exported && is_jni_export(index.text(symbol.name));
  });
}

RegisteredFunctions registered_functions(const CodeModel& model) {
  if (own_shapes(model.program()) != nullptr) return {};
  const auto* reader = dynamic_cast<const RegistrationReader*>(&model.program());
  if (!is_addon(model.index()) && (reader == nullptr || !is_jni_library(model.index()))) return {};
  if (reader == nullptr) return {.gaps = {"this provider does not read the functions that an add-on registers"}};
  return reader->read_registrations(model.index());
}

}  // namespace rea
