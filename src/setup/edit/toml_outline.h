#pragma once

#include "setup/edit/splice.h"
#include "setup/edit/syntax.h"

namespace rea::setup {

// A table's header, or a key and its value, and where it stands. toml++ keeps no place for a dotted key or a comma.
struct TomlStatement : Member {
  Keys keys;                         // from the root
  size_t scope = 0;                  // how many of them the header or the inline table around it gives
  std::optional<Span> value;         // none for a header
  std::vector<TomlStatement> pairs;  // if the value is an inline table
};

// Throws SyntaxError. A value that JSON lacks, such as a date, becomes its text.
Json read_toml(std::string_view text);
// Of text that reads.
std::vector<TomlStatement> outline_toml(std::string_view text);

}  // namespace rea::setup
