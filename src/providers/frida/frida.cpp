#include "providers/frida/frida.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/line_reader.h"
#include "domain/capture.h"
#include "providers/bridge/scripts.h"

namespace rea::frida {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t start_ms = 30'000;  // for Frida to get into the process
constexpr uint64_t spare_ms = 20'000;  // for Python to start, and for letting go
constexpr size_t longest_event = 1 << 20;
constexpr uint64_t most_event_bytes = 32 << 20;

// Events come from inside the target, so none is taken on trust.
class Collector {
 public:
  explicit Collector(const Plan& plan) : plan_(plan) {}

  void take(const std::string& line) {
    try {
      take(parse_json(line, "an event"));
    } catch (const std::exception&) {
      add_gap("an event from the process could not be read");
    }
    if (refusal_) throw Error(*refusal_);
  }

  void add_gap(std::string gap) {
    constexpr size_t most_gaps = 20;
    if (seen_.gaps.size() < most_gaps && std::ranges::count(seen_.gaps, gap) == 0) seen_.gaps.push_back(std::move(gap));
  }

  bool has_started() const { return !seen_.version.empty(); }
  bool has_ended() const { return has_ended_; }

  Observation finish() && {
    if (seen_.exit_status) seen_.ending = Ending::exited;
    if (seen_.ending == Ending::lost && has_ended_ && seen_.last_fault && fault_was_last_)
      seen_.ending = Ending::signalled;
    // It went on after the fault, or may have.
    if (seen_.ending == Ending::lost || (totals_are_of_fault_ && seen_.ending != Ending::signalled))
      seen_.totals.clear();
    return std::move(seen_);
  }

 private:
  bool is_known(const Site& site) const { return !site.file || *site.file < plan_.files.size(); }

  void take(const Json& event) {
    const std::string_view kind = text_of(event.at("event"));
    const auto text = [&](std::string_view key) { return from_json<std::string>(event.at(key)); };
    if (const JsonArray* totals = member(event, "totals").if_array(); totals && totals->size() == plan_.hooks.size()) {
      seen_.totals = from_json<std::vector<uint64_t>>(event.at("totals"));
      totals_are_of_fault_ = kind == "fault";
    }
    if (kind == "call") {
      add_call(event);
    } else if (kind == "return") {
      seen_.calls.at(call_places_.at(from_json<uint64_t>(event.at("call")))).returned = from_json<Return>(event);
    } else if (kind == "hooked") {
      seen_.placements[from_json<size_t>(event.at("hook"))] = from_json<Placement>(event);
    } else if (kind == "message") {
      seen_.messages.push_back(from_json<Message>(event));
    } else if (kind == "output") {
      (text("stream") == "stdout" ? seen_.output : seen_.errors) += bytes_of_hex(text("hex")).value_or("");
    } else if (kind == "exit") {
      seen_.exit_status = from_json<int>(event.at("code"));
    } else if (kind == "fault") {
      if (auto fault = from_json<Fault>(event); is_known(fault.at)) seen_.last_fault = std::move(fault);
      fault_was_last_ = true;
    } else if (kind == "gap") {
      add_gap(shortened(text("text"), 300));
    } else if (kind == "version") {
      seen_.version = text("version");
    } else if (kind == "ready") {
      seen_.was_ready = true;
    } else if (kind == "end") {
      seen_.ending = from_json<Ending>(event.at("ending"));
      seen_.has_detached = event.at("detached").as_bool();
      has_ended_ = true;
    } else if (kind == "error") {
      refusal_ = Error(from_json<ErrorCode>(event.at("code")), text("message"), text("remedy")).not_retryable();
    }
  }

  void add_call(const Json& event) {
    auto call = from_json<Call>(event);
    if (call.hook >= plan_.hooks.size() || !is_known(call.caller)) throw std::out_of_range("no such hook or file");
    call_places_[from_json<uint64_t>(event.at("call"))] = seen_.calls.size();
    seen_.calls.push_back(std::move(call));
    fault_was_last_ = false;
  }

  const Plan& plan_;
  Observation seen_;
  std::map<uint64_t, size_t> call_places_;
  std::optional<Error> refusal_;
  bool has_ended_ = false, fault_was_last_ = false, totals_are_of_fault_ = false;
};

process::Command prepare(const Python& python, const Plan& plan, const JsonObject& more, const fs::path& folder) {
  JsonObject whole = to_json(plan).as_object();
  whole.insert(more.begin(), more.end());
  whole["start_ms"] = start_ms;
  bridge::write_scripts("frida", folder);
  bridge::write_private_file(folder / "plan.json", json_text(whole));
  process::Command command{.words = {python.program, folder / "rea_frida.py"}, .environment = python.environment};
  // Frida looks for phones as it starts. It is sent to a socket that does not exist.
  const std::string nowhere = folder / "nowhere";
  command.environment.insert({{"ADB_SERVER_SOCKET", "localfilesystem:" + nowhere},
                              {"USBMUXD_SOCKET_ADDRESS", "UNIX:" + nowhere},
                              {"DBUS_SYSTEM_BUS_ADDRESS", "unix:path=" + nowhere}});
  return command;
}

Observation observe(process::OwnedProcess& bridge, const Plan& plan, const std::stop_token& stop) {
  // It is asked to let go, not killed: the process that it is in may not be ours.
  const std::stop_callback on_cancel(stop, [&] { bridge.close_input(); });
  const process::Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(start_ms + plan.timeout_ms + spare_ms);
  LineReader lines(
      [&](std::span<char> buffer) -> size_t {
        try {
          return bridge.read(buffer, deadline);
        } catch (const Error&) {
          return 0;
        }
      },
      longest_event);
  Collector collector(plan);
  uint64_t bytes = 0;
  while (!collector.has_ended()) {
    const std::optional<std::string> line = lines.next();
    if (!line) break;
    bytes += line->size();
    if (bytes <= most_event_bytes || line->starts_with(R"({"event": "end")")) {
      collector.take(*line);
    } else {
      bridge.close_input();
    }
  }
  if (!collector.has_ended() && !stop.stop_requested()) {
    bridge.kill();
    bridge.wait(process::never);
    const std::string_view tail = trimmed(bridge.error_tail());
    const std::string said = shortened(tail.substr(tail.rfind('\n') + 1), 300);
    if (!collector.has_started())
      throw Error(ErrorCode::provider_unavailable, "Frida's Python did not start: " + in_quotes(said),
                  "Name a Python 3.10 or later that has frida in REA_FRIDA_PYTHON.");
    collector.add_gap("Frida stopped answering" + (said.empty() ? "" : ": " + said));
  }
  bridge.release();
  Observation seen = std::move(collector).finish();
  if (bytes > most_event_bytes) {
    seen.ending = Ending::output_limit;
    seen.totals.clear();
  }
  return seen;
}

}  // namespace

Observation spawn(const Python& python, const Plan& plan, process::Stage& stage, const std::vector<std::string>& words,
                  std::string_view input, const std::stop_token& stop) {
  bridge::write_private_file(stage.scratch() / "input", input);
  const JsonObject launch{
      {"words", to_json(words)}, {"variables", to_json(stage.variables())}, {"folder", to_json(stage.work().native())}};
  return observe(*stage.start(prepare(python, plan, launch, stage.scratch())), plan, stop);
}

Observation attach(const Python& python, const Plan& plan, uint64_t pid, const std::stop_token& stop) {
  process::PrivateFolder folder;
  const process::Command command = prepare(python, plan, {{"pid", pid}}, folder.path());
  process::OwnedProcess bridge(command, std::move(folder));
  return observe(bridge, plan, stop);
}

}  // namespace rea::frida
