#include <fmt/core.h>

#include "base/digest.h"
#include "base/saved_text.h"
#include "providers/frida/report.h"
#include "session/launch.h"
#include "session/plain_file.h"
#include "session/static_places.h"
#include "workspace/host_programs.h"

namespace rea {
namespace {

constexpr size_t most_hooks = 500;

// The target's worker answers for the file.
frida::StaticFile static_file(Session& session, const Caller& caller, std::string_view name) {
  const TargetPath path = TargetPath::parse(name);
  require_plain_file(path, "instrumented");
  try {
    const Target target = session.resolve(path, {"builtin"}, caller);
    const StaticImage image = target.is_container() ? StaticImage() : find_functions(session, target, {}, caller);
    if (lowercase(image.format) != "elf") throw Error(ErrorCode::unsupported_target, path.name() + " is no ELF file");
    return {
        {path.file, image.image_base},
        target.subject,
        [&, target](const std::string& function) {
          return find_functions(session, target, {function}, caller).functions.at(0);
        },
        [&, target](const std::vector<Address>& addresses) { return name_places(session, target, addresses, caller); }};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_target) throw;
    throw Error(error.code(), error.message(),
                "Name an ELF program. For a script, name its interpreter, with the script in arguments.");
  }
}

frida::Python find_python(const Settings& settings) {
  frida::Python python{require_host_program(settings, "frida")};
  python.environment["PYTHONUSERBASE"] = environment_variable("PYTHONUSERBASE").value_or(user_home() / ".local");
  if (const auto path = environment_variable("PYTHONPATH")) python.environment["PYTHONPATH"] = *path;
  return python;
}

struct InstrumentWithFrida {
  TargetName name;
  std::vector<std::string> functions;
  std::optional<std::string> script;
  std::optional<uint64_t> pid;
  uint64_t max_calls = 100;
  Launch launch;
  Paging paging;

  void declare(Parameters& parameters) {
    parameters.required("target", name.target, "Program");
    parameters.optional("functions", functions, "To hook: [LIB#]NAME[/ARGC]");
    parameters.optional("script", script, "JavaScript, or a .js path");
    parameters.optional("pid", pid, "Attach to it", Bounds{1, 4'194'304});
    parameters.optional("max_calls", max_calls, "Kept per hook", Bounds{0, 10'000});
    launch.declare(parameters);
    paging.declare(parameters);
  }

  void check() const {
    if (functions.empty() && !script) throw Error(ErrorCode::invalid_request, "give functions to hook, or a script");
    if (functions.size() > most_hooks)
      throw Error(ErrorCode::invalid_request, fmt::format("at most {} functions can be hooked", most_hooks));
    if (pid && (!launch.arguments.empty() || !launch.input.empty() || !launch.environment.empty() ||
                !launch.files.empty() || launch.network || !launch.writable.empty()))
      throw Error(ErrorCode::invalid_request,
                  "arguments, input, environment, files, network and writable are for a program that is spawned",
                  "Leave them out, or leave out pid.");
  }

  std::optional<std::string> source() const {
    const bool is_path = script && script->ends_with(".js") && script->find_first_of(";\n") == std::string::npos;
    std::optional<std::string> text = is_path ? read_text_file(user_path(*script)) : script;
    if (text && text->contains('\0')) throw Error(ErrorCode::invalid_request, "the script holds a NUL character");
    return text;
  }

  frida::Observation observe(Session& session, const Caller& caller, const frida::Plan& plan,
                             Answer<frida::Report>& answer) const {
    const frida::Python python = find_python(session.settings);
    if (pid) {
      answer.data.isolation = "none";
      declare_run(answer, answer.data.isolation);
      return frida::attach(python, plan, *pid, caller.stop);
    }
    std::vector<std::string> words = launch.arguments;
    words.insert(words.begin(), Launch::program(TargetPath::parse(name.target)));
    process::Stage stage = launch.stage(session, caller);
    answer.data.isolation = stage.isolation();
    declare_run(answer, stage);
    return frida::spawn(python, plan, stage, words, launch.input, caller.stop);
  }

  Reply run(Session& session, const Request& request) const {
    check();
    frida::StaticSide side([&](std::string_view path) { return static_file(session, request.caller, path); },
                           name.target);
    for (const std::string& function : functions) side.add_hook(trimmed(function));
    frida::Plan plan = side.plan();
    plan.script = source();
    plan.max_calls = max_calls;
    plan.timeout_ms = launch.timeout_ms;

    Answer<frida::Report> answer;
    const frida::Observation seen = observe(session, request.caller, plan, answer);
    request.caller.throw_if_cancelled();
    frida::report(answer, plan, seen, side, pid.has_value());
    Question question = runtime_question(request, {"frida", "Frida", seen.version}, side.subject());
    if (JsonArray digests = side.library_digests(); !digests.empty()) question.parameters["libraries"] = digests;
    if (plan.script) question.parameters["script"] = sha256(as_bytes(*plan.script));
    return first_page(session.record(question, untyped(answer)), request);
  }
};

}  // namespace

Tool instrument_with_frida_tool() {
  return session_tool<InstrumentWithFrida, frida::Report>(
      {.name = "instrument_with_frida",
       .description = "Spawn or attach with Frida: hook functions or load a script.",
       .manual = "A function is named as in the static analysis, or is an export of any library. `strcmp/2` reads two "
                 "arguments in place of four, and `lib/libx.so#sub_1130` is a function of that file. With `pid`, "
                 "`target` is a file that the process has loaded; it is watched until the deadline and left running.",
       .example = "/usr/bin/gzip --functions getenv/1 --arguments '[\"--version\"]'",
       .effects = {.writes_files = true, .launches_process = true, .uses_network = true, .runs_foreign_code = true},
       .allowed_by = {Permission::runtime}});
}

}  // namespace rea
