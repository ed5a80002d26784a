#pragma once

// A command is declared as a tool is. Its parsing, help, completion and part of the man page follow from that.

#include <functional>

#include "session/tool.h"
#include "workspace/settings.h"

namespace rea::cli {

// The flags that are the command line's own, and no argument of a tool.
struct Flags {
  bool json = false;
  bool all = false;
  std::optional<uint64_t> jobs;
  std::optional<std::string> snapshot;

  void declare(Parameters& parameters) {
    parameters.optional("json", json, "Print JSON");
    parameters.optional("all", all, "Print the whole result, with no paging");
    parameters.optional("jobs", jobs, "Threads to use, in place of all cores", Bounds{1, 1024});
    parameters.optional("snapshot", snapshot, "Reuse the result from this file, or add it there");
  }

  // Those of the environment, as these flags change them.
  Settings settings() const;
};

struct CommandInfo {
  std::string name;
  std::string_view alias;
  std::string_view group;  // its heading in help
  std::string_view description;
  std::string_view manual;
  std::vector<std::string_view> examples;  // the words after the command
  std::vector<std::string_view> flags;     // which of Flags it takes
  std::string_view last_word;              // an optional argument that is positional all the same
};

struct Command : CommandInfo {
  std::vector<Parameter> parameters;
  // The arguments are not yet checked. Gives the exit status.
  std::function<int(const JsonObject& arguments, const Flags& flags)> run;

  bool is_positional(const Parameter& parameter) const { return parameter.required || parameter.name == last_word; }
  // Its own, and then those of Flags.
  std::vector<Parameter> all_parameters() const;
};

// `Call` has a `declare`, and `int run(const Flags&) const`.
template <class Call>
Command command_of(const CommandInfo& info) {
  return {info, parameters_of<Call>(), [](const JsonObject& arguments, const Flags& flags) {
            return arguments_from<Call>(checked_arguments(parameters_of<Call>(), arguments)).run(flags);
          }};
}

// One for each tool, and then those that only the command line has.
std::span<const Command> commands();
// By its name or its alias. Null if there is none.
const Command* find_command(std::string_view name);

// To standard output. Throws `resource_constraint`.
void print(std::string_view text);

}  // namespace rea::cli
