#pragma once

#include <span>

#include "session/tool.h"

namespace rea {

// Every tool, in the order that clients list them.
std::span<const Tool> catalogue();
// Null if there is none.
const Tool* find_tool(std::string_view name);

}  // namespace rea
