#pragma once

#include "cli/command.h"

namespace rea::cli {

// Runs the command that the words name, and gives its exit status. Throws `invalid_request` for wrong usage.
int run_command_line(int count, char** words);

}  // namespace rea::cli
