#pragma once

#include "native/decompile/structure/layout.h"

namespace rea::native::structure {

// The statements of a layout, which takes them out of the graph. Loops are left rough for `tidy`: a loop for ever, or a
// `do` loop, and either may have several statements as its step, which run before the test.
std::vector<c::Statement> write(Graph& graph, const Layout& layout);

}  // namespace rea::native::structure
