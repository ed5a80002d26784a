#pragma once

#include "wasm/image.h"

namespace rea::wasm {

// Instructions as the text format spells them, with addresses for functions and beside labels.
FunctionBody listing_of(const Image& image, const FunctionFacts& function);
// With no index or address that another build would number otherwise.
std::vector<PortableInstruction> portable_listing_of(const Image& image, const FunctionFacts& function);
std::string text_at(const Image& image, Address function, Address instruction);
std::vector<ConstantUse> uses_of_number(const Image& image, const FunctionFacts& function, uint64_t value);

// Of an f32.const or f64.const.
std::string float_text(uint64_t bits, bool is_double);

}  // namespace rea::wasm
