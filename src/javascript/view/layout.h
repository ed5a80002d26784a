#pragma once

// Two ways to put an excerpt into lines.

#include "javascript/view/excerpt.h"

namespace rea::javascript {

// What is shown in place of some of an excerpt's text.
struct Replacement : Span {
  std::string text;
};

struct LaidLine {
  std::string text;  // not yet escaped
  uint32_t offset;   // of what it starts with
};

// The replacements are in order and disjoint.

// With the lines that it has, less their common indentation.
std::vector<LaidLine> as_written(const Excerpt& excerpt, std::span<const Replacement> replacements);
// The same tokens, spaced and broken by their syntax alone.
std::vector<LaidLine> reformatted(const Excerpt& excerpt, std::span<const Replacement> replacements);

}  // namespace rea::javascript
