#include "domain/registered_functions.h"

#include <algorithm>

#include "domain/code_model.h"

namespace rea {

namespace {

// An add-on exports a function for Node to call, or imports one to announce itself.
bool is_addon(const CodeIndex& index) {
  return std::ranges::any_of(index.symbols(), [&](const CodeIndex::Symbol& symbol) {
    const std::string_view name = index.text(symbol.name);
    if (symbol.kind == SymbolKind::import) return name == "napi_module_register" || name == "node_module_register";
    return symbol.exported &&
           (name.starts_with("napi_register_module_v") || name.starts_with("node_register_module_v"));
  });
}

}  // namespace

RegisteredFunctions registered_functions(const CodeModel& model) {
  if (model.program().source_code() != nullptr || !is_addon(model.index())) return {};
  const auto* reader = dynamic_cast<const RegistrationReader*>(&model.program());
  if (reader == nullptr) return {.gaps = {"this provider does not read the functions that an add-on registers"}};
  return reader->read_registrations(model.index());
}

}  // namespace rea
