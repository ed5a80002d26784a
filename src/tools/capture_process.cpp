#include <fmt/core.h>

#include <csignal>

#include "process/descendants.h"
#include "providers/builtin/builtin.h"
#include "session/capturing.h"

namespace rea {
namespace {

struct GivenStep {
  std::optional<std::string> expect;
  std::optional<uint64_t> wait_ms;
  std::optional<std::string> send, hex, file, signal;
  std::optional<bool> close;
};
BOOST_DESCRIBE_STRUCT(GivenStep, (), (expect, wait_ms, send, hex, file, signal, close))

// "SIGINT", "int" or "2"
std::optional<int> signal_number(std::string_view text) {
  const std::string name = lowercase(trimmed(text));
  for (int number = 1; number < NSIG; ++number) {
    const std::string known = lowercase(process::signal_name(number));
    if (name == known || "sig" + name == known || name == std::to_string(number)) return number;
  }
  return std::nullopt;
}

process::InputStep checked_step(const GivenStep& step, size_t index) {
  const auto refusal = [&](const std::string& problem) {
    return Error(ErrorCode::invalid_request, fmt::format("steps[{}]: {}", index, problem)).with("index", index);
  };
  const std::optional<std::string> bytes = bytes_of_hex(step.hex.value_or(""));
  if (!bytes) throw refusal("hex must be pairs of hex digits, such as 1f 8b");
  const std::optional<int> signal = step.signal ? signal_number(*step.signal) : 0;
  if (!signal) throw refusal(fmt::format("there is no signal {}", in_quotes(shortened(*step.signal, 80))));
  process::InputStep checked{.expect = ExactBytes::of(step.expect.value_or("")),
                             .wait_ms = step.wait_ms.value_or(0),
                             .send = ExactBytes::of(step.send.value_or("") + *bytes),
                             .signal = *signal,
                             .close = step.close == true};
  try {
    if (step.file) checked.file = FileVersion::of(user_path(*step.file)).path;
  } catch (const Error& error) {
    throw refusal(error.message());
  }
  return checked;
}

struct CaptureProcess {
  std::string target;
  CaptureOrders orders;
  std::vector<GivenStep> steps;
  bool keeps_files = false;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("target", target, "Path of the program");
    orders.launch.declare(parameters);
    parameters.optional("steps", steps, "More input: {expect,wait_ms,send,hex,file,signal,close}");
    parameters.optional("terminal", orders.terminal, "On a PTY");
    parameters.optional("follow_children", orders.follows_children, "By ptrace; default true");
    parameters.optional("keep_files", keeps_files, "Copy out what it writes");
    paging.declare(parameters);
  }

  Reply run(Session& session, const Request& request) {
    for (const GivenStep& step : steps) orders.steps.push_back(checked_step(step, orders.steps.size()));
    const TargetPath path = TargetPath::parse(target);
    const std::filesystem::path program = Launch::program(path);
    const Question question =
        runtime_question(request, builtin_provider().identity, session.identify(path, request.caller));
    std::optional<KeptFiles> kept;
    if (keeps_files) kept.emplace(session.settings.home);
    Evidence evidence = session.record(
        question, untyped(capture_run(program, orders, kept ? &*kept : nullptr, session, request.caller)));
    if (kept) kept->keep();
    return first_page(std::move(evidence), request);
  }
};

}  // namespace

Tool capture_process_tool() {
  return session_tool<CaptureProcess, Capture>(
      {.name = capture_tool,
       .description = "Run a program in a private folder, sandboxed where possible. Records its output, exit, "
                      "children and file changes.",
       .manual = "`input` is sent first. Each of the `steps` then waits for the text `expect`, waits `wait_ms`, sends "
                 "`send`, `hex` and the bytes of `file`, gives `signal` to the process group, and with `close` ends "
                 "the input. A pipe is closed after the last step, and a terminal is not. `isolation` is what was "
                 "really obtained. A program that hangs, floods or leaves daemons is killed, and the gaps say what "
                 "was not seen.",
       .example = R"(/usr/bin/sort --arguments '["-r"]' --steps '[{"send": "a\nb\n"}]')",
       .effects = {.writes_files = true, .launches_process = true, .uses_network = true, .runs_foreign_code = true},
       .allowed_by = {Permission::runtime}});
}

}  // namespace rea
