#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/json.h"

namespace rea::setup {

using Keys = std::vector<std::string>;

// It quotes none of the text, which may hold secrets.
struct SyntaxError : std::runtime_error {
  SyntaxError(size_t line, const std::string& problem) : std::runtime_error(problem), line(line) {}

  size_t line;
};

// A format of configuration files. Each function throws SyntaxError, and the last three take only text that reads.
struct Syntax {
  Json (*read)(std::string_view text);
  // The first line of a value that is there.
  size_t (*line_of)(std::string_view text, const Keys& keys);
  // All but the last key lead to a table that is there.
  std::string (*assign)(std::string_view text, const Keys& keys, const Json& value);
  // The value is there.
  std::string (*erase)(std::string_view text, const Keys& keys);
  char comment_sign;
};

// With comments and trailing commas. An element of a list has its index for a key, and may only be assigned.
extern const Syntax json_syntax;
extern const Syntax toml_syntax;

}  // namespace rea::setup
