#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/descriptor.h"
#include "cli/command_line.h"
#include "cli/reference.h"
#include "mcp/server.h"
#include "process/keeper.h"
#include "session/text_form.h"
#include "session/worker_main.h"
#include "tools/catalogue.h"

namespace rea::cli {
namespace {

using Command = Invocation::Command;

// Nothing needs tidying first: each write to the workspace is whole or absent, and keepers end the workers.
void exit_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    const auto before = std::signal(signal, [](int received) { _exit(128 + received); });
    if (signal == SIGHUP && before == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A full quota is then an error from write(), which is reported.
  std::signal(SIGXFSZ, SIG_IGN);
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw Error(ErrorCode::resource_constraint, with_errno("cannot write the output"),
                "Send it somewhere that has room.");
}

Settings settings_for(const Invocation& invocation) {
  Settings settings = Settings::from_environment();
  settings.jobs = invocation.jobs.value_or(settings.jobs);
  if (invocation.snapshot) settings.snapshot = user_path(*invocation.snapshot);
  return settings;
}

void call_tool(const Invocation& invocation) {
  Session session(settings_for(invocation));
  const Reply reply = session.call(*invocation.tool, invocation.arguments, {.json = invocation.json}, {});
  const JsonObject json = reply_json(reply);
  print(invocation.json ? json_text(json) + '\n' : reply_text(json));
  if (reply.page.next && !invocation.json && isatty(STDERR_FILENO) != 0) {
    const JsonObject& next = reply.page.next->arguments;
    fmt::print(stderr, "For more, add --all or run: rea inspect-analysis-view {} --cursor {}\n",
               text_of(next.at("evidence_id")), text_of(next.at("cursor")));
  }
  session.activities.wait_for_all();
}

void collect_garbage(const Invocation& invocation) {
  Session session(settings_for(invocation));
  // The cache goes first, since on a full disk the store needs room to change.
  const uint64_t cached = session.cache.clear(invocation.dry_run);
  const auto [removed, kept, bytes] = session.store.collect(invocation.keep_days, invocation.dry_run);
  const JsonObject result{{"dry_run", invocation.dry_run},
                          {"records_removed", removed},
                          {"records_kept", kept},
                          {"record_bytes_freed", bytes},
                          {"cache_bytes_freed", cached}};
  print(invocation.json ? json_text(result) + '\n'
                        : fmt::format("{} {} ({} bytes) and the cache ({} bytes); {} kept\n",
                                      invocation.dry_run ? "would remove" : "removed", counted(removed, "record"),
                                      bytes, cached, kept));
}

void perform(const Invocation& invocation) {
  switch (invocation.command) {
    case Command::call_tool:
      return call_tool(invocation);
    case Command::decompile:
      return print(Session(settings_for(invocation)).decompile(invocation.arguments, invocation.source, {}));
    case Command::serve_mcp: {
      Session session(settings_for(invocation));
      return mcp::serve(session, catalogue(), invocation.structured);
    }
    case Command::list_tools:
      if (invocation.json) return print(json_text(catalogue_json(catalogue())) + '\n');
      return print(invocation.markdown ? catalogue_markdown(catalogue()) : catalogue_text(catalogue()));
    case Command::collect_garbage:
      return collect_garbage(invocation);
    case Command::print_text:
      return print(invocation.text);
  }
}

int run(int count, char** words) {
  exit_on_signals();
  try {
    perform(parse_command_line(count, words, catalogue()));
    return 0;
  } catch (const std::exception&) {
    const Error error = Error::current();
    // Read from the words, because the error may be that they could not be parsed.
    if (std::ranges::count(words, words + count, std::string_view("--json")) != 0) {
      write_all(STDOUT_FILENO, json_text(JsonObject{{"error", error.to_json()}}) + '\n');
    } else {
      write_all(STDERR_FILENO, error_text(error));
    }
    return error.code() == ErrorCode::invalid_request ? 2 : 1;
  }
}

}  // namespace
}  // namespace rea::cli

int main(int count, char** words) {
  const std::string_view role = count > 1 ? words[1] : "";
  if (role == rea::process::keeper_command) return rea::process::run_keeper(words + 2);
  if (role == rea::worker_command) return rea::run_worker({words + 2, words + count}, rea::catalogue());
  return rea::cli::run(count, words);
}
