#include "cli/commands/commands.h"
#include "mcp/server.h"
#include "tools/catalogue.h"

namespace rea::cli {
namespace {

struct Serve {
  bool structured = false;
  std::vector<Permission> allow;

  void declare(Parameters& parameters) {
    parameters.optional("structured", structured, "Give output schemas, and JSON beside each text");
    parameters.optional("allow", allow, "Also list the tools that run software (runtime), or change a device (device)");
  }

  int run(const Flags& flags) const {
    Session session(flags.settings());
    mcp::serve(session, catalogue(), {structured, allow});
    return 0;
  }
};

}  // namespace

Command mcp_command() {
  return command_of<Serve>({.name = "mcp",
                            .group = "Other",
                            .description = "Serve the tools over MCP on standard input and output.",
                            .manual = "An agent's client starts this. `rea setup` registers it with the clients.",
                            .examples = {"--structured", "--allow runtime"},
                            .flags = {"jobs"}});
}

}  // namespace rea::cli
