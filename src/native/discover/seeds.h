#pragma once

#include "domain/annotations.h"
#include "native/discover/knowledge.h"

namespace rea::native {

// Fills `knowledge` with what the file's tables, symbols and entry points say.
void seed(Knowledge& knowledge, const CodeTables& tables, const std::vector<SymbolFacts>& symbols,
          const std::vector<Address>& entry_points);

// The analyst overrules the file, and whatever is found later.
void apply_repairs(Knowledge& knowledge, const std::map<Address, Repair>& repairs);

Start stub_start(const Knowledge& knowledge, const Stub& stub);

}  // namespace rea::native
