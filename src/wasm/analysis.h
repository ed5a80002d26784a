#pragma once

#include "wasm/image.h"

namespace rea::wasm {

CodeFacts analyze(const Image& image, unsigned jobs, const Progress& progress);

}  // namespace rea::wasm
