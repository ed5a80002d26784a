#pragma once

#include "cli/command.h"

namespace rea::cli {

Command tool_command(const Tool& tool);
Command decompile_command();
Command report_command();
Command gc_command();
Command mcp_command();
Command tools_command();
// setup, doctor and uninstall
std::vector<Command> setup_commands();
Command completion_command();
Command man_command();

// What the last of the words after "rea" may become: a line for each, with a tab before any description.
std::string completions(std::span<const std::string> words);

}  // namespace rea::cli
