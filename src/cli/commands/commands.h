#pragma once

#include "cli/command.h"

namespace rea::cli {

Command tool_command(const Tool& tool);
Command decompile_command();
Command gc_command();
Command mcp_command();
Command tools_command();
// setup, doctor and uninstall
std::vector<Command> setup_commands();

}  // namespace rea::cli
