#pragma once

// The parts of a declaration that are made of keywords alone.

#include <optional>
#include <span>

#include "native/decompile/known/parse/tokens.h"
#include "native/decompile/known/platform.h"

namespace rea::native {

// Passes over qualifiers, storage classes and attributes, and sets `convention` if one is among them.
// An attribute that changes a layout or a call in another way is an error.
void read_modifiers(Tokens& tokens, std::optional<c::Convention>& convention);

// Takes __attribute__((packed)), if that comes next.
bool take_packed(Tokens& tokens);
// Whether it follows the brace that ends the record whose fields come next.
bool ends_packed(Tokens tokens);

bool is_basic_type_word(std::string_view word);

// Of words such as "unsigned" and "long", in any order. Null if they make no type.
c::Type basic_type(std::span<const std::string_view> words, const Platform& platform);

}  // namespace rea::native
