#include "domain/registered_functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "domain/code_model.h"
#include "domain/function_shape.h"
#include "domain/jni_names.h"
#include "domain/names.h"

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

Address resolve_with_registered(const CodeModel& model, std::string_view text) {
  try {
    return resolve(model, text);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    const std::vector<RegisteredFunction> registered = registered_functions(model).functions;
    const auto is_meant = [&](const RegisteredFunction& row) {
      return row.name == text || ('>' + row.name).contains(fmt::format(">{}(", text));
    };
    if (std::ranges::count_if(registered, is_meant) != 1) throw;
    return std::ranges::find_if(registered, is_meant)->function;
  }
}

}  // namespace rea
