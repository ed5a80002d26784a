#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/descriptor.h"
#include "cli/command_line.h"
#include "cli/terminal/display.h"
#include "cli/terminal/progress_bar.h"
#include "process/keeper.h"
#include "process/recorder.h"
#include "session/text_form.h"
#include "session/worker_main.h"
#include "session/worker_protocol.h"
#include "tools/catalogue.h"

namespace rea::cli {
namespace {

// No data needs tidying first: each write to the workspace is whole or absent, and keepers end the workers.
void exit_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    const auto before = std::signal(signal, [](int received) {
      ProgressBar::end_all();
      _exit(128 + received);
    });
    if (signal == SIGHUP && before == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A full quota is then an error from write(), which is reported.
  std::signal(SIGXFSZ, SIG_IGN);
}

int run(int count, char** words) {
  exit_on_signals();
  try {
    return run_command_line(count, words);
  } catch (const std::exception&) {
    const Error error = Error::current();
    // Read from the words, because the error may be that they could not be parsed.
    if (std::ranges::count(words, words + count, std::string_view("--json")) != 0) {
      write_all(STDOUT_FILENO, json_text(JsonObject{{"error", error.to_json()}}) + '\n');
    } else {
      write_all(STDERR_FILENO, displayed_error(Screen(STDERR_FILENO), error_text(error)));
    }
    return error.code() == ErrorCode::invalid_request ? 2 : 1;
  }
}

}  // namespace
}  // namespace rea::cli

int main(int count, char** words) {
  const std::string_view role = count > 1 ? words[1] : "";
  if (role == rea::process::keeper_command) return rea::process::run_keeper(words + 2);
  if (role == rea::process::recorder_command) return rea::process::run_recorder(words + 2);
  if (role == rea::worker_command) return rea::run_worker({words + 2, words + count}, rea::catalogue());
  return rea::cli::run(count, words);
}
