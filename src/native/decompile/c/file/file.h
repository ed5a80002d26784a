#pragma once

#include <functional>
#include <string>

#include "domain/code_index.h"
#include "native/decompile/c/tree.h"
#include "native/load/image.h"

namespace rea::native::c {

// Called from several threads at once.
using Decompile = std::function<Function(const CodeIndex::Function&)>;

// One C file for the target's own platform, which needs no header and no flag. It holds `root` under its own name
// and, as static, all that it needs; or, for null, the whole program less the start-up code that a compiler adds.
std::string compilable_file(const Image& image, const CodeIndex& index, const Decompile& decompile,
                            const CodeIndex::Function* root, unsigned jobs);

}  // namespace rea::native::c
