#pragma once

// What the analysis leaves in the index, so that one function can be shown without parsing its file.

#include "base/bytes.h"
#include "domain/application.h"
#include "javascript/syntax.h"

namespace rea::javascript {

struct FunctionOutline {
  Address start;  // its entry
  Address body;
  Address end;
  Kind kind;  // function_declaration, function_expression, arrow_function or method; or program, for a whole file
  Dialect dialect;
  bool is_minified;  // its file is
  std::array<uint8_t, 5> unused{};
};

struct Outline {
  std::span<const FunctionOutline> functions;  // in order of start, each before those inside it
  std::string_view application;                // ApplicationFacts, as JSON

  static std::vector<uint8_t> pack(std::span<const FunctionOutline> functions, const ApplicationFacts& application);
  static Outline of(Bytes packed);
};

}  // namespace rea::javascript
