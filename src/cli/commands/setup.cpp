#include "cli/commands/commands.h"

namespace rea::cli {

std::vector<Command> setup_commands() { return {}; }

}  // namespace rea::cli
