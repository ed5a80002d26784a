#pragma once

// What compilers, runtimes and packers leave in a file of any format.

#include <optional>
#include <string>
#include <string_view>

#include "native/load/image.h"

namespace rea::native {

// The bytes from the first match on, or none. Only the first and the last MiB are searched.
Bytes find_marker(Bytes bytes, std::string_view marker);

// Adds a line to the toolchain, unless it is empty or there already.
void add_tool(Overview& overview, std::string_view tool);

// Go's version, and the traces of Rust and of GCC where no header names them.
void add_language_traces(const Image& image, Overview& overview);

// Stack protection and fortified calls, from the imports and a table of NUL-terminated names.
void read_hardening_from_names(const Image& image, Bytes symbol_names, Hardening& hardening);

std::optional<std::string> signs_of_packing(const Image& image);

}  // namespace rea::native
