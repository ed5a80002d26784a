#pragma once

#include "bytecode/method.h"
#include "domain/code_index.h"
#include "wasm/image.h"

namespace rea::wasm {

// `index` gives the names, and says which constants are addresses. Throws if the body is not sound.
bytecode::Method lift(const Image& image, const CodeIndex& index, Address entry);

}  // namespace rea::wasm
