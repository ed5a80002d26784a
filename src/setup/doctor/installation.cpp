#include <fmt/core.h>

#include <set>

#include "setup/doctor/examination.h"
#include "setup/doctor/trial_server.h"
#include "setup/user_files.h"
#include "workspace/store.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

Verdict server_verdict(const Launch& launch, std::chrono::seconds patience) {
  Verdict verdict = try_server(launch, patience);
  if (verdict.status == Status::ok) return verdict;
  return {Status::fail, Finding::server_failed, verdict.message, verdict.remediation.value_or("Install rea again.")};
}

Verdict replay_verdict(Launch launch, std::chrono::seconds patience) {
  const Verdict failed{Status::fail, Finding::replay_failed, "it did not add two numbers",
                       "Put rea-replay, of the same build, beside rea."};
  try {
    launch.words.emplace_back("--structured");
    TrialServer server(launch, patience);
    server.initialize();
    const Json reply = server.call_on_sample("emulate_function", {{"arguments", JsonArray{40, 2}}});
    return member(member(reply, "data"), "result") == 42 ? Verdict{.message = "it runs a sample"} : failed;
  } catch (const Error& error) {
    return {failed.status, failed.code, error.message(), failed.remediation};
  }
}

Verdict compiler_verdict() {
  for (const char* name : {"gcc", "clang-19", "clang"}) {
    if (const auto compiler = program_at(name)) return {.message = *compiler};
  }
  return {Status::absent, Finding::compiler_absent, "PATH has no C compiler, which only verify_reconstruction needs",
          "To use that tool, install gcc."};
}

Verdict workspace_verdict(const fs::path& workspace) {
  const fs::path database = workspace / "workspace.sqlite";
  try {
    require_writable(database);
    if (!is_there(database)) return {.message = "it can be written, and holds no Evidence yet"};
    return {.message =
                "it holds " +
                counted(std::stoull(Store(workspace).query("SELECT count(*) FROM evidence").at(0).at(0)), "record")};
  } catch (const Error& error) {
    return {Status::fail, Finding::workspace_unusable, error.message(),
            "Mend that, or set REA_HOME to another folder and run: rea setup"};
  }
}

}  // namespace

void check_installation(Examination& examination) {
  const auto add = [&](const char* subject, Verdict verdict, std::optional<std::string> path = {}) {
    examination.checks.push_back({std::move(verdict), Area::installation, subject, std::move(path)});
  };
  const Launch launch = own_launch(examination.settings.home);
  add("rea", server_verdict(launch, examination.patience));
  add("rea-replay", replay_verdict(launch, examination.patience));
  add("compiler", compiler_verdict());
  std::set<fs::path> workspaces{examination.settings.home};
  for (const Registration& registration : examination.registrations) workspaces.insert(registration.workspace());
  for (const fs::path& workspace : workspaces) add("workspace", workspace_verdict(workspace), workspace);
}

}  // namespace rea::setup
