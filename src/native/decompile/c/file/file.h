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

// The function alone, as sub_1130, to be run beside the loaded target. It calls the target's own functions by such
// names, and finds the target's data from `image_symbol`, which is to be given the address of the image's base.
inline constexpr std::string_view image_symbol = "rea_image";
std::string file_in_place(const Image& image, const CodeIndex& index, const Decompile& decompile,
                          const CodeIndex::Function& root);

}  // namespace rea::native::c
