#pragma once

// For JSON that other programs wrote, which may be very large, cut off, or careless about Unicode.

#include <optional>

#include "base/json.h"

namespace rea {

// Finds where values end without reading them, so that one can be parsed at a time and a bad one costs only itself.
class JsonSkimmer {
 public:
  explicit JsonSkimmer(std::string_view text) : text_(text) {}

  // Takes the sign, such as `{` or `,`, if it comes next.
  bool take(char sign);
  // The text of the next value. Nothing, and nothing taken, if there is none or the text ends inside it.
  std::optional<std::string_view> value();

  // What is not taken yet, from the first character that is not a blank.
  std::string_view rest() const;

 private:
  std::string_view text_;
};

struct MendedJson {
  Json json;
  bool lost_characters = false;  // bytes that are not UTF-8, or lone surrogates, became U+FFFD
};

// As parse_json, but that those and raw controls in strings are accepted.
MendedJson parse_mended_json(std::string_view text, std::string_view what);

}  // namespace rea
