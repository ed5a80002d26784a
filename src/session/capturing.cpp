#include "session/capturing.h"

#include <fmt/core.h>

#include "process/file_watch.h"
#include "process/host.h"

namespace rea {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using process::Recording;
using Clock = std::chrono::steady_clock;

constexpr size_t most_listed_bytes = 1 << 20, most_listed_binary_bytes = 512;

uint64_t seconds_since_1970() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

uint64_t memory_limit() { return process::usable_memory() / 2; }

Recording await_recording(process::OwnedProcess& recorder, process::Deadline deadline, const Caller& caller) {
  const std::stop_callback cancel(caller.stop, [&] { recorder.kill(); });
  std::string answer, buffer(64 << 10, '\0');
  for (size_t count = 1; count != 0;) {
    try {
      count = recorder.read(buffer, std::min(deadline, Clock::now() + 100ms));
      answer.append(buffer, 0, count);
    } catch (const Error&) {
      if (Clock::now() >= deadline) throw;
      if (recorder.resident_bytes(true) > memory_limit()) recorder.close_input();
    }
  }
  const process::Exit exit = recorder.wait(deadline);
  caller.throw_if_cancelled();
  if (!answer.ends_with('\n'))
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("the recorder ended with {} and no record. {}", exit.describe(), recorder.error_tail()),
                "With no sandbox, a program can kill it: install bubblewrap.");
  return from_json<Recording>(parse_json(answer, "the recording"));
}

class Report {
 public:
  Report(const CaptureOrders& orders, const Recording& recording, Answer<Capture>& answer)
      : orders_(orders), recording_(recording), data_(answer.data), grounds_(answer) {}

  void write() {
    const ProcessEnd& outcome = recording_.outcome;
    data_.ending = outcome.exit_status ? Ending::exited
                   : outcome.signal    ? Ending::signalled
                                       : recording_.cut_short_by.value_or(Ending::deadline);
    std::tie(data_.exit_status, data_.signal) = std::tie(outcome.exit_status, outcome.signal);
    data_.duration_ms = recording_.duration_ms;
    grounds_.coverage.add_scope({"one run"});
    explain_end();
    data_.stdout = stream_rows("stdout", recording_.output, data_.stdout_end);
    if (!orders_.terminal) data_.stderr = stream_rows("stderr", recording_.errors, data_.stderr_end);
    add_processes();
  }

 private:
  std::string reason_to_cut(Ending ending) const {
    if (ending == Ending::output_limit) return fmt::format("{} MiB of output", process::most_output_bytes >> 20);
    if (ending == Ending::process_limit) return fmt::format("{} processes and threads", process::most_live_tasks);
    if (ending == Ending::memory_limit) return fmt::format("{} MiB of memory", memory_limit() >> 20);
    return fmt::format("its deadline of {} ms", orders_.launch.timeout_ms);
  }

  void explain_end() {
    Coverage& coverage = grounds_.coverage;
    if (!recording_.outcome.is_known()) {
      coverage.add_gap(fmt::format("it was killed at {}, so the rest of the run is unknown{}",
                                   reason_to_cut(data_.ending),
                                   orders_.terminal ? "" : ", and output that it had buffered is lost"));
    } else if (recording_.left_any_running) {
      coverage.add_gap("it left processes running, which were killed; a step's wait_ms would give them longer");
    }
    // The launch's own input is the first step.
    if (const size_t step = std::max<size_t>(recording_.steps_done, 1) - 1; step < orders_.steps.size()) {
      const std::string expected = orders_.steps[step].expect.bytes();
      coverage.add_gap(fmt::format("it got no further than steps[{}]{}", step,
                                   expected.empty() ? "" : ", which expects " + in_quotes(shortened(expected, 80))));
    }
  }

  std::vector<OutputLine> stream_rows(std::string_view name, const process::RecordedStream& stream,
                                      std::optional<std::vector<OutputLine>>& last_rows) {
    constexpr ptrdiff_t most_last_rows = 10;
    std::string start = stream.content.start.bytes();
    const bool is_binary = start.contains('\0');
    start.resize(std::min(start.size(), is_binary ? most_listed_binary_bytes : most_listed_bytes));
    std::string_view rest = start;
    std::vector<OutputLine> rows = output_lines(rest, orders_.terminal);
    if (const uint64_t shown = start.size() - rest.size(); shown < stream.content.size) {
      grounds_.coverage.add_gap(
          fmt::format("{} has {} bytes, of which the first {} are listed", name, stream.content.size, shown));
      if (is_binary) return rows;
      const std::string end = stream.end.bytes();
      rest = end;
      std::vector<OutputLine>& last = last_rows.emplace(output_lines(rest, orders_.terminal));
      last.erase(last.begin(), last.end() - std::min(std::ssize(last), most_last_rows));
    }
    return rows;
  }

  void add_processes() {
    if (!recording_.processes) {
      grounds_.coverage.add_gap(orders_.follows_children ? "this system forbids ptrace, so its children are unknown"
                                                         : "its children were neither followed nor counted");
      return;
    }
    data_.processes = *recording_.processes;
    grounds_.limitations.emplace_back("follow_children uses ptrace, which a program can notice");
    if (recording_.unlisted_processes != 0)
      grounds_.coverage.add_gap(fmt::format("{} more processes are not listed", recording_.unlisted_processes));
  }

  const CaptureOrders& orders_;
  const Recording& recording_;
  Capture& data_;
  Grounds& grounds_;
};

JsonObject scenario_of(const CaptureOrders& orders, const process::FileWatch& watch, const Caller& caller) {
  std::vector<process::InputStep> steps = orders.steps;
  for (process::InputStep& step : steps) {
    if (step.file) step.file = FileVersion::of(*step.file).sha256(caller.stop);
  }
  const Launch& launch = orders.launch;
  return {{"arguments", to_json(launch.arguments)},
          {"input", to_json(launch.input)},
          {"steps", json_digest(to_json(steps))},
          {"environment", json_digest(to_json(launch.environment))},
          {"files", watch.first_digest()},
          {"terminal", orders.terminal},
          {"network", launch.network},
          {"writable", to_json(launch.writable)}};
}

void add_files(process::FileWatch& watch, KeptFiles* kept, Answer<Capture>& answer, RawCapture& raw) {
  for (auto& [row, place, content] : watch.changes()) {
    if (content) raw.files[valid_utf8(row.path)] = *content;
    if (content && kept != nullptr) {
      // One with no digest is unreadable, or past the limit on all files together.
      const fs::path copy = kept->place_for(row.path);
      if (std::error_code problem; content->sha256 && fs::copy_file(place, copy, problem)) {
        fs::permissions(copy, fs::perms::owner_read | fs::perms::owner_write, problem);
        row.copy = copy;
      } else {
        answer.coverage.add_gap("some files could not be kept");
      }
    }
    answer.data.files.push_back(std::move(row));
  }
  raw.lists_all_files = !watch.gap();
  if (watch.gap()) answer.coverage.add_gap("some changes to files may be missing: " + *watch.gap());
}

}  // namespace

Answer<Capture> capture_run(const fs::path& program, const CaptureOrders& orders, KeptFiles* kept,
                            const Session& session, const Caller& caller) {
  Launch launch = orders.launch;
  if (orders.terminal) launch.environment.insert({"TERM", "xterm"});
  process::Stage stage = launch.stage(session, caller);
  process::FileWatch watch(stage, caller.stop);
  RawCapture raw{scenario_of(orders, watch, caller), program, stage.work().parent_path(), seconds_since_1970()};

  process::RecorderOrders told{stage.work(),    stage.variables(),       {{.send = ExactBytes::of(launch.input)}},
                               orders.terminal, orders.follows_children, launch.timeout_ms};
  told.steps.insert(told.steps.end(), orders.steps.begin(), orders.steps.end());
  process::Command command{{process::own_path(), std::string(process::recorder_command), program}};
  command.words.insert(command.words.end(), launch.arguments.begin(), launch.arguments.end());
  const auto recorder = stage.start(std::move(command), true);
  // The recorder keeps the real deadline.
  const process::Deadline deadline = Clock::now() + std::chrono::milliseconds(launch.timeout_ms) + 30s;
  recorder->write(json_text(to_json(told)) + '\n', deadline);
  const Recording recording = await_recording(*recorder, deadline, caller);
  if (recording.start_failure)
    throw Error(ErrorCode::target_unavailable, fmt::format("{}: {}", program.string(), *recording.start_failure),
                "Check that it is for this system and processor, and that its loader or interpreter is installed. "
                "To use an emulator, name that as the target.")
        .not_retryable();

  Answer<Capture> answer;
  declare_run(answer, stage);
  answer.data.isolation = stage.isolation();
  Report(orders, recording, answer).write();
  add_files(watch, kept, answer, raw);
  if (stage.no_sandbox()) answer.coverage.add_gap("files outside its folder and `writable` were not watched");
  recorder->release();

  raw.ended = seconds_since_1970();
  raw.ran_to_its_end = recording.outcome.is_known() && !recording.left_any_running;
  raw.lists_all_processes = recording.processes && recording.unlisted_processes == 0;
  raw.stdout = recording.output.content;
  raw.stderr = recording.errors.content;
  answer.raw = to_json(raw);
  return answer;
}

}  // namespace rea
