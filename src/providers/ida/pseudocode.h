#pragma once

#include "base/json.h"
#include "native/load/image.h"
#include "providers/bridge/engine.h"

namespace rea::ida {

// Each takes the result of `decompile`.
bridge::EnginePseudocode pseudocode_in(const Json& result, const native::Image& image);
// The strings that it quotes, and the start of each other object that it names.
std::vector<AddressRange> data_shown_in(const Json& result);

}  // namespace rea::ida
