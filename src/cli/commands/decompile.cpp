#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/terminal/display.h"
#include "cli/terminal/progress_bar.h"
#include "session/session.h"

namespace rea::cli {
namespace {

struct Decompile : SourceRequest {
  void declare(Parameters& parameters) {
    parameters.optional("function", function, "Name, or an address in it (default: all)");
    parameters.optional("compilable", compilable, "Print a C file that compiles, with the callees and data it needs");
    parameters.optional("addresses", addresses, "End each line with the addresses behind it");
    parameters.optional("without_rule", without_rules, "Switch off rewrite rules, to find one that is at fault");
  }
};

std::vector<Parameter> parameters() { return parameters_of<TargetName, Decompile, TargetOptions>(); }

int decompile(const JsonObject& given, const Flags& flags) {
  const JsonObject arguments = checked_arguments(parameters(), given);
  const auto request = arguments_from<Decompile>(arguments);
  if (request.compilable && request.addresses)
    throw Error(ErrorCode::invalid_request, "--compilable excludes --addresses", "Give one of them.");
  Session session(flags.settings());
  print(displayed_c(Screen(STDOUT_FILENO), with_progress([&](const Caller& caller) {
                      return session.decompile(arguments, request, caller);
                    })));
  return 0;
}

}  // namespace

Command decompile_command() {
  return {{.name = "decompile",
           .group = "Other",
           .description = "Print a function, or the whole program, as C.",
           .manual = "The text is that of analyze-function, with no Evidence and no paging.",
           .examples = {"/usr/bin/gzip main", "/usr/bin/true main --compilable"},
           .flags = {"jobs"},
           .last_word = "function"},
          parameters(),
          decompile};
}

}  // namespace rea::cli
