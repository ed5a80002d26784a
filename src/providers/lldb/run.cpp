#include "providers/lldb/run.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/line_reader.h"
#include "providers/bridge/scripts.h"

namespace rea::lldb {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto time_to_start = std::chrono::seconds(60);
// The bridge keeps the deadline itself. This is for the backtraces that it takes then.
constexpr auto time_to_finish = std::chrono::seconds(10);
constexpr size_t longest_report = 1 << 20;
constexpr size_t most_reported_bytes = 32 << 20;

void write_files(const process::Stage& stage, const Plan& plan, const RunRequest& request, std::string_view input) {
  JsonObject whole = to_json(plan).as_object();
  for (const Json fields = to_json(request); const auto& [key, value] : fields.as_object()) whole[key] = value;
  whole["environment"] = to_json(stage.variables());
  whole["folder"] = to_json(stage.work().string());
  bridge::write_scripts("lldb", stage.scratch());
  bridge::write_private_file(stage.scratch() / "plan.json", json_text(whole));
  bridge::write_private_file(stage.scratch() / "input", input);
}

class Listener {
 public:
  Listener(process::OwnedProcess& debugger, const Plan& plan, std::chrono::milliseconds timeout)
      : debugger_(debugger), plan_(plan), timeout_(timeout) {}

  Reports listen() && {
    try {
      LineReader lines([&](std::span<char> buffer) { return debugger_.read(buffer, deadline_); }, longest_report);
      for (size_t bytes = 0; const std::optional<std::string> line = lines.next();) {
        bytes += line->size() + 1;
        if (bytes > most_reported_bytes) {
          reports_.ending.status = RunStatus::output_limit;
          throw Error(ErrorCode::resource_constraint, "LLDB's reports passed the limit of 32 MiB");
        }
        if (!take(*line)) return std::move(reports_);
      }
      reports_.ending.reason = "LLDB ended early: " + last_words();
    } catch (const std::exception&) {
      const Error error = Error::current();
      if (!is_launched_ && error.code() == ErrorCode::target_unavailable) throw;
      reports_.ending.reason = error.message();
    }
    if (is_launched_) return std::move(reports_);
    throw Error(ErrorCode::provider_unavailable, shortened(reports_.ending.reason, 600),
                "LLDB must have its Python scripting and lldb-server (apt install lldb-19 python3-lldb-19).");
  }

 private:
  std::string last_words() {
    const process::Exit exit = debugger_.wait(Clock::now() + time_to_finish);
    const std::string_view said = trimmed(debugger_.error_tail());
    return said.empty() ? exit.describe() : shortened(split(said, '\n').back(), 300);
  }

  // "rea EVENT JSON"; any other line is LLDB's own. False after the last.
  bool take(std::string_view line) {
    const size_t start = line.find(" {");
    if (!line.starts_with("rea ") || start == std::string_view::npos) return true;
    const std::string_view event = line.substr(4, start - 4);
    const Json fields = parse_json(line.substr(start), "a report of LLDB's");
    if (event == "started") {
      reports_.version = text_of(fields.at("version"));
    } else if (event == "refused") {
      throw Error(ErrorCode::target_unavailable,
                  fmt::format("LLDB could not start the program: {}", shortened(text_of(fields.at("reason")), 300)),
                  "It must be able to run here, with its loader installed, and the system must allow ptrace.")
          .not_retryable();
    } else if (event == "launched" && !std::exchange(is_launched_, true)) {
      deadline_ = Clock::now() + timeout_ + time_to_finish;
    } else if (event == "end") {
      reports_.ending = from_json<Ending>(fields);
    } else {
      take_observation(event, fields);
    }
    return event != "end";
  }

  void take_observation(std::string_view event, const Json& fields) {
    if (const Json& function = member(fields, "function");
        (event == "call" || event == "spent_function") && from_json<uint64_t>(function) >= plan_.functions.size())
      throw Error(ErrorCode::provider_unavailable, "LLDB reported a function that was not watched");
    if (event == "loaded") reports_.was_loaded = true;
    if (event == "call") reports_.calls.push_back(from_json<ReportedCall>(fields));
    if (event == "target")
      reports_.targets[from_json<std::string>(fields.at("key"))] = from_json<ReportedTarget>(fields);
    if (event == "handled") reports_.handled.push_back(from_json<ReportedStop>(fields));
    if (event == "spent_function") reports_.spent_functions.push_back(from_json<uint64_t>(fields.at("function")));
    if (event == "spent_site") reports_.spent_sites.push_back(from_json<Address>(fields.at("site")));
    if (event != "return") return;
    ReportedCall& call = reports_.calls.at(from_json<uint64_t>(fields.at("call")));
    call.has_returned = true;
    if (const Json* result = fields.as_object().if_contains("result")) call.result = *result;
  }

  process::OwnedProcess& debugger_;
  const Plan& plan_;
  std::chrono::milliseconds timeout_;
  process::Deadline deadline_ = Clock::now() + time_to_start;
  bool is_launched_ = false;
  Reports reports_;
};

}  // namespace

Reports run(const std::string& debugger, process::Stage& stage, const Plan& plan, const RunRequest& request,
            std::string_view input, const std::stop_token& stop) {
  write_files(stage, plan, request, input);
  // Its environment has no DEBUGINFOD_URLS, and nothing of the program's.
  const auto owned =
      stage.start({.words = {debugger, "--no-lldbinit", "--batch", "--source-quietly", "--one-line",
                             "command script import scratch/rea_trace.py", "--one-line", "script rea_trace.main()"}});
  owned->close_input();
  const std::stop_callback cancel(stop, [&] { owned->kill(); });
  Reports reports = Listener(*owned, plan, std::chrono::milliseconds(request.timeout_ms)).listen();
  owned->release();
  return reports;
}

}  // namespace rea::lldb
