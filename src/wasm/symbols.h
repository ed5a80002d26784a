#pragma once

#include "wasm/image.h"

namespace rea::wasm {

// Everything has one. What the module does not name is called by its index, as browsers do: func12, global0.
std::vector<SymbolFacts> symbols_of(const Image& image);

// The same name, without the demangling.
std::string plain_name(const Module& module, const Entity& entity, Space space, uint64_t index);

}  // namespace rea::wasm
