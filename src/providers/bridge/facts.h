#pragma once

#include "native/load/code_tables.h"
#include "native/load/image.h"
#include "providers/bridge/engine.h"

namespace rea::bridge {

// Whatever the inventory claims, the facts keep the code model's rules: they are in order, and inside the image.
CodeFacts facts_from(Inventory inventory, const native::Image& image, const native::CodeTables& tables,
                     std::vector<SymbolFacts> file_symbols);

}  // namespace rea::bridge
