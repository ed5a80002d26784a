#pragma once

#include "setup/edit/splice.h"
#include "setup/edit/syntax.h"

namespace rea::setup {

// Where a JSON value stands in its text, which Boost's parser does not tell.
struct JsonOutline : Span {
  // Of an object or a list, in step with each other.
  Keys keys;
  std::vector<Member> members;
  std::vector<JsonOutline> values;
};

struct ReadJson {
  Json value;
  std::optional<JsonOutline> outline;  // none in a text of only comments and space, whose value is an empty object
  std::optional<size_t> comment, trailing_comma;  // where the first of each is
};

// Takes comments and trailing commas. Throws SyntaxError.
ReadJson read_json(std::string_view text);

}  // namespace rea::setup
