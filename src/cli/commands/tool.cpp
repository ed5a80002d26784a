#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/terminal/display.h"
#include "cli/terminal/progress_bar.h"
#include "session/session.h"
#include "session/text_form.h"

namespace rea::cli {
namespace {

int call(const Tool& tool, JsonObject arguments, const Flags& flags) {
  if (flags.all && std::ranges::count(tool.parameters, "detail", &Parameter::name) != 0)
    arguments["detail"] = "complete";
  Session session(flags.settings());
  const Reply reply =
      with_progress([&](const Caller& caller) { return session.call(tool, arguments, {.json = flags.json}, caller); });
  const JsonObject json = reply_json(reply);
  print(flags.json ? json_text(json) + '\n' : displayed_reply(Screen(STDOUT_FILENO), reply_text(json)));
  if (reply.page.next && !flags.json && isatty(STDERR_FILENO) != 0) {
    const JsonObject& next = reply.page.next->arguments;
    fmt::print(stderr, "For more, add --all or run: rea inspect-analysis-view {} --cursor {}\n",
               text_of(next.at("evidence_id")), text_of(next.at("cursor")));
  }
  with_progress([&](const Caller& /*caller*/) { session.activities.wait_for_all(); });
  return 0;
}

}  // namespace

Command tool_command(const Tool& tool) {
  Command command{{.name = tool.command(),
                   .alias = tool.alias,
                   .group = "Tools",
                   .description = tool.description,
                   .manual = tool.manual,
                   .examples = {tool.example},
                   .flags = {"json", "all", "jobs"}},
                  tool.parameters,
                  std::bind_front(call, std::cref(tool))};
  if (tool.takes_snapshot) command.flags.emplace_back("snapshot");
  return command;
}

}  // namespace rea::cli
