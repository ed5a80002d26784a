#include "cli/commands/commands.h"
#include "cli/reference.h"
#include "tools/catalogue.h"

namespace rea::cli {
namespace {

struct ListTools {
  bool markdown = false;

  void declare(Parameters& parameters) { parameters.optional("markdown", markdown, "Print the reference page"); }

  int run(const Flags& flags) const {
    print(flags.json ? json_text(catalogue_json(catalogue())) + '\n'
          : markdown ? catalogue_markdown(catalogue())
                     : catalogue_text(catalogue()));
    return 0;
  }
};

}  // namespace

Command tools_command() {
  return command_of<ListTools>({.name = "tools",
                                .group = "Other",
                                .description = "List the tools; with --json, their schemas too.",
                                .examples = {"--json"},
                                .flags = {"json", "jobs"}});
}

}  // namespace rea::cli
