#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace rea {

struct CodePoint {
  char32_t value = 0;
  // In bytes; zero where the text does not start with well-formed UTF-8.
  size_t length = 0;
};

CodePoint first_code_point(std::string_view text);
void append_utf8(std::string& text, char32_t code_point);
// From little-endian UTF-16. A lone surrogate becomes U+FFFD.
std::string utf8_from_utf16(Bytes units);

// Controls, line and paragraph separators, direction overrides, zero-width marks, variation selectors and tags.
bool is_invisible(char32_t point);

// Spells each byte that is not part of well-formed UTF-8 as \xNN.
std::string valid_utf8(std::string_view bytes);
// Spells out whatever could end a line, steer a terminal, reorder text or hide in it.
std::string escaped(std::string_view text);
// Escaped and in double quotes, as a C string is.
std::string in_quotes(std::string_view text);
// Undoes what in_quotes does to ASCII.
std::string unescaped(std::string_view text);
// At most `limit` bytes of the text, cut between code points, and an ellipsis if any was cut.
std::string shortened(std::string_view text, size_t limit);

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
// Trimmed, and with one space for each run of any of Unicode's.
std::string single_spaced(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(std::span<const std::string> parts, std::string_view separator);
std::string hex_digits(Bytes bytes);
// "1 call", "2 calls".
std::string counted(uint64_t count, std::string_view noun);

// Up to five candidates that are spelled like `wanted` or contain it, nearest first.
std::vector<std::string> near_names(std::string_view wanted, std::span<const std::string_view> candidates);

}  // namespace rea
