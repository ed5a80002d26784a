#include "cli/command.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "cli/commands/commands.h"
#include "tools/catalogue.h"

namespace rea::cli {

Settings Flags::settings() const {
  Settings settings = Settings::from_environment();
  settings.jobs = jobs.value_or(settings.jobs);
  if (snapshot) settings.snapshot = user_path(*snapshot);
  return settings;
}

std::vector<Parameter> Command::all_parameters() const {
  static const std::vector<Parameter> shared = parameters_of<Flags>();
  std::vector<Parameter> all = parameters;
  std::ranges::copy_if(shared, std::back_inserter(all),
                       [&](const Parameter& flag) { return std::ranges::count(flags, flag.name) != 0; });
  return all;
}

std::span<const Command> commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> list;
    std::ranges::transform(catalogue(), std::back_inserter(list), tool_command);
    list.insert(list.end(), {decompile_command(), report_command(), gc_command(), mcp_command(), tools_command()});
    std::ranges::move(setup_commands(), std::back_inserter(list));
    list.insert(list.end(), {completion_command(), man_command()});
    return list;
  }();
  return all;
}

const Command* find_command(std::string_view name) {
  const auto is_named = [&](const Command& command) { return command.name == name || command.alias == name; };
  const auto found = std::ranges::find_if(commands(), is_named);
  return name.empty() || found == commands().end() ? nullptr : &*found;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write the output"),
                "Send it somewhere that has room.");
}

}  // namespace rea::cli
