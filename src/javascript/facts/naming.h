#pragma once

#include "javascript/facts/findings.h"
#include "javascript/script.h"
#include "javascript/source_map.h"

namespace rea::javascript {

// Few functions are declared with a name that says something, so each is named for where it stands or goes as well.
class Namer {
 public:
  // `map` may be null.
  Namer(const Script& script, const SourceMap* map);

  // The best first. `path` runs from the program to the function; `usage` is what the value flow calls it.
  std::vector<SymbolFacts> names_of(std::span<const Node* const> path, std::span<const UsageName> usage) const;
  SymbolFacts name_of_variable(const Node& declaration) const;

 private:
  struct Name {
    std::string text;
    NameSource source;
  };

  std::optional<Name> name_in(const Node* node) const;
  std::optional<Name> name_of_target(const Node* target, int depth = 0) const;
  std::optional<Name> name_by_place(std::span<const Node* const> path, int depth = 0) const;
  std::optional<Name> name_of_member(std::span<const Node* const> holder, const Node* key, int depth) const;
  std::optional<Name> name_as_argument(std::span<const Node* const> path) const;

  const Script& script_;
  const SourceMap* map_;
  std::multimap<const Node*, const Node*> keys_;  // under which each function's variable is stored
};

// The function that a variable always stands for, if there is one.
const Node* function_of(const Binding* binding);

}  // namespace rea::javascript
