#pragma once

#include "wasm/image.h"

namespace rea::wasm {

// A smaller number is taken for an address only on better grounds than that there is data at it.
inline constexpr uint64_t lowest_plain_address = 256;

// Whether a bare number is more likely the address of something in a data segment than a size or a mask.
bool looks_like_data_address(const Image& image, uint64_t value);

// Finds the text in the data, and the words there that point to text. `facts` has its functions.
void add_strings_and_pointers(const Image& image, CodeFacts& facts);

}  // namespace rea::wasm
