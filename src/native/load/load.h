#pragma once

#include <span>
#include <string>
#include <vector>

#include "native/load/code_tables.h"
#include "native/load/image.h"

namespace rea::native {

// Reads what it can and lists the rest in `gaps`; throws `unsupported_target` only if nothing can be mapped.
// With `options.architecture` and `options.base`, the file is raw code, whatever it holds.
Image load_image(Bytes file, const LoadOptions& options);

// By any of its usual names, such as amd64 or arm64.
Architecture architecture_named(std::string_view name);

// A separate file found at one of Identity::debug_paths. One made for another build is a gap, never a source.
using DebugFiles = std::span<const Bytes>;

Overview read_overview(const Image& image);

CodeTables read_code_tables(const Image& image, DebugFiles debug_files);

struct Names {
  // Defined here, demangled, and of those at one address the best first. Imports are in the Image.
  std::vector<SymbolFacts> symbols;
  std::vector<std::string> gaps;
};
Names read_names(const Image& image, DebugFiles debug_files);

// Nothing where there is no debug information, or it cannot all be read.
Observed<std::vector<TypeFacts>> read_types(const Image& image, DebugFiles debug_files);

}  // namespace rea::native
