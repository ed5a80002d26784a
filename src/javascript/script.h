#pragma once

#include "javascript/page.h"
#include "javascript/scopes.h"
#include "javascript/sources.h"

namespace rea::javascript {

// A file with code, parsed.
struct Script {
  explicit Script(const SourceFile& file);

  Address address_of(const Node& node) const { return file->base + node.start; }
  // Of a function, or of the program.
  Address entry_of(const Node& node) const { return node.kind == Kind::program ? file->top_level() : address_of(node); }

  const SourceFile* file;
  std::vector<PageScript> elements;  // if it is a page
  Syntax syntax;
  Scopes scopes;
  bool is_minified = false;
};

}  // namespace rea::javascript
