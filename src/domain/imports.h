#pragma once

#include "domain/code_index.h"

namespace rea {

// Null if there is none at that address.
const CodeIndex::Symbol* import_at(const CodeIndex& index, Address address);
// Whether an import from `library` is a P/Invoke or a JNI method (see crossings.h).
bool is_native_call(std::string_view library);
// Where such a one leads: "add in the native library calc". Nothing for any other address.
std::optional<std::string> native_call_at(const CodeIndex& index, Address address);

}  // namespace rea
