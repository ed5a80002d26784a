#include <fmt/core.h>

#include "base/digest.h"
#include "base/saved_text.h"
#include "providers/frida/frida.h"
#include "session/launch.h"
#include "session/static_places.h"
#include "workspace/host_programs.h"

namespace rea {
namespace {

constexpr size_t most_hooks = 500;

struct HookRow {
  std::string function;
  Observed<uint64_t> calls;
  std::optional<Address> address;
  std::optional<std::string> module, problem;
};
BOOST_DESCRIBE_STRUCT(HookRow, (), (function, calls, address, module, problem))

struct CallRow {
  std::string function, caller;
  std::vector<Json> arguments;
  Observed<Json> result;
  std::optional<std::string> result_text;
  std::optional<std::vector<frida::Written>> written;
  std::optional<uint64_t> thread;
};
BOOST_DESCRIBE_STRUCT(CallRow, (), (function, caller, arguments, result, result_text, written, thread))

struct FaultRow {
  std::string kind, at;
};
BOOST_DESCRIBE_STRUCT(FaultRow, (), (kind, at))

struct TextLine {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(TextLine, (), (text))

struct Data {
  frida::Ending ending = frida::Ending::lost;
  std::optional<int> exit_status;
  std::optional<FaultRow> fault;
  std::optional<std::vector<HookRow>> hooks;
  std::optional<std::vector<CallRow>> calls;
  std::optional<std::vector<frida::Message>> messages;
  std::optional<std::vector<TextLine>> stdout, stderr;
};
BOOST_DESCRIBE_STRUCT(Data, (), (ending, exit_status, fault, hooks, calls, messages, stdout, stderr))

std::optional<std::vector<TextLine>> lines_of(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::vector<TextLine> lines;
  while (!text.empty()) lines.push_back({std::string(take_line(text))});
  return lines;
}

// The static side of a run: which files are meant, where their functions are, and what a place in them is called.
class StaticSide {
 public:
  StaticSide(Session& session, const Caller& caller, const TargetPath& target) : session_(session), caller_(caller) {
    file_at(target);
  }

  const Target& target() const { return targets_.front(); }
  frida::Plan plan() const { return {files_, hooks_}; }

  // "[LIBRARY#]FUNCTION[/ARGUMENTS]"
  void add_hook(std::string_view text) {
    frida::Hook hook{.argument_count = 4};
    if (text.size() > 2 && text[text.size() - 2] == '/' && text.back() >= '0' && text.back() <= '9') {
      hook.argument_count = text.back() - '0';
      text.remove_suffix(2);
    }
    // The name of a lambda may hold a # too.
    const size_t mark = text.find('#');
    const bool names_file = mark != std::string::npos && !text.substr(0, mark).contains('{');
    const size_t file = names_file ? file_at(TargetPath::parse(text.substr(0, mark))) : 0;
    hook.name = text.substr(names_file ? mark + 1 : 0);
    std::string near_names;
    try {
      const StaticFunction found = find_functions(session_, targets_[file], {hook.name}, caller_).functions.at(0);
      hook = found.is_import ? frida::Hook{.name = found.name, .argument_count = hook.argument_count}
                             : frida::Hook{found.name, file, found.address, found.is_thumb, hook.argument_count};
    } catch (const Error& error) {
      // Any library may export it, even one that is loaded later.
      if (error.code() != ErrorCode::not_found || names_file || parse_address(hook.name)) throw;
      if (const Json near = member(error.to_json().at("details"), "near_names"); near.is_array())
        near_names = joined(from_json<std::vector<std::string>>(near), ", ");
    }
    const auto is_same = [&](const frida::Hook& other) { return other.name == hook.name && other.file == hook.file; };
    if (std::ranges::any_of(hooks_, is_same)) return;
    hooks_.push_back(std::move(hook));
    near_names_.push_back(std::move(near_names));
  }

  std::string why_unplaced(size_t hook) const {
    if (hooks_[hook].file) return "its file was not loaded";
    return "no loaded module exports it" + (near_names_[hook].empty() ? "" : "; the target has " + near_names_[hook]);
  }

  // A return address is named by the call before it, which may be the last instruction of its function.
  std::vector<std::string> names_of(const std::vector<frida::Site>& sites, bool are_returns) const {
    std::vector<std::string> names;
    names.reserve(sites.size());
    for (const frida::Site& site : sites) names.push_back((site.module ? *site.module + '+' : "") + hex(site.address));
    for (size_t file = 0; file < targets_.size(); ++file) {
      std::vector<size_t> rows;
      std::vector<Address> addresses;
      for (size_t row = 0; row < sites.size(); ++row) {
        if (sites[row].file != file) continue;
        rows.push_back(row);
        addresses.push_back(sites[row].address - (are_returns ? 1 : 0));
      }
      const std::vector<StaticPlace> places = name_places(session_, targets_[file], addresses, caller_);
      const std::string prefix = file == 0 ? "" : targets_[file].subject.name + '#';
      for (size_t at = 0; at < rows.size(); ++at)
        names[rows[at]] = prefix + StaticPlace{sites[rows[at]].address, places.at(at).function}.text();
    }
    return names;
  }

  JsonArray library_digests() const {
    JsonArray digests;
    for (const Target& library : std::span(targets_).subspan(1)) digests.emplace_back(library.subject.digest.sha256);
    return digests;
  }

 private:
  size_t file_at(const TargetPath& path) {
    const auto known = std::ranges::find(files_, path.file.native(), &frida::File::path);
    if (known != files_.end()) return known - files_.begin();
    if (!path.member.empty())
      throw Error(ErrorCode::capability_unavailable, "a member of an archive cannot be instrumented where it is",
                  "Write it out with extract_artifact, and name that file.");
    try {
      Target target = session_.resolve(path, {"builtin"}, caller_);
      const StaticImage image = target.is_container() ? StaticImage() : find_functions(session_, target, {}, caller_);
      if (lowercase(image.format) != "elf") throw Error(ErrorCode::unsupported_target, path.name() + " is no ELF file");
      files_.push_back({path.file, image.image_base});
      targets_.push_back(std::move(target));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported_target) throw;
      throw Error(error.code(), error.message(),
                  "Name an ELF program. For a script, name its interpreter, with the script in arguments.");
    }
    return files_.size() - 1;
  }

  Session& session_;
  const Caller& caller_;
  std::vector<Target> targets_;
  std::vector<frida::File> files_;
  std::vector<frida::Hook> hooks_;
  std::vector<std::string> near_names_;
};

void add_hooks(Answer<Data>& answer, const frida::Plan& plan, const frida::Observation& seen, const StaticSide& side) {
  std::vector<uint64_t> recorded(plan.hooks.size());
  for (const frida::Call& call : seen.calls) ++recorded[call.hook];
  const bool has_totals = !seen.totals.empty();
  std::vector<HookRow>& rows = answer.data.hooks.emplace();
  uint64_t unplaced = 0, left_out = 0;
  for (size_t index = 0; index < plan.hooks.size(); ++index) {
    const frida::Hook& hook = plan.hooks[index];
    HookRow row{.function = hook.name, .address = hook.address};
    if (const auto placed = seen.placements.find(index); placed == seen.placements.end()) {
      row.problem = seen.was_ready ? side.why_unplaced(index) : "the run ended first";
    } else {
      row.problem = placed->second.problem;
      if (placed->second.follows_jump)
        answer.coverage.add_gap(hook.name +
                                " starts with a jump and was hooked where that leads, so its calls "
                                "include any others that get there");
      if (hook.file != 0) row.module = placed->second.module;
    }
    if (row.problem) {
      ++unplaced;
    } else if (has_totals) {
      row.calls = std::max(seen.totals[index], recorded[index]);
      left_out += std::max(seen.totals[index], recorded[index]) - recorded[index];
    }
    if (hook.file == 0 && hook.address) answer.locations.push_back(Location::at(*hook.address));
    rows.push_back(std::move(row));
  }
  if (unplaced != 0) answer.coverage.add_gap(counted(unplaced, "function") + " could not be hooked");
  if (left_out != 0)
    answer.coverage.add_gap(counted(left_out, "later call") + " counted but not recorded: raise max_calls");
  if (!has_totals) answer.coverage.add_gap("the calls were not counted to the end");
}

void add_calls(Answer<Data>& answer, const frida::Plan& plan, const frida::Observation& seen, const StaticSide& side) {
  std::vector<frida::Site> sites;
  sites.reserve(seen.calls.size());
  for (const frida::Call& call : seen.calls) sites.push_back(call.caller);
  const std::vector<std::string> callers = side.names_of(sites, true);
  std::vector<CallRow>& rows = answer.data.calls.emplace();
  for (const frida::Call& call : seen.calls) {
    CallRow row{plan.hooks[call.hook].name, callers[rows.size()], call.arguments};
    row.thread = call.thread;
    if (call.returned) {
      row.result.emplace(call.returned->result);
      row.result_text = call.returned->text;
      if (!call.returned->written.empty()) row.written = call.returned->written;
    }
    rows.push_back(std::move(row));
  }
}

void add_gaps(Coverage& coverage, const frida::Observation& seen, bool is_attached) {
  using enum frida::Ending;
  for (const std::string& gap : seen.gaps) coverage.add_gap(gap);
  if (!seen.was_ready) coverage.mark_unknown("the run ended before the hooks and the script had finished loading");
  if (is_attached) coverage.add_gap("what it did before and after Frida was attached was not seen");
  if (!is_attached && seen.ending == deadline) coverage.add_gap("it was still running, and was ended at the deadline");
  if (seen.ending == flood)
    coverage.add_gap("the run was ended at a limit: 10,000 messages, 4 MiB of them, or 32 MiB of events");
  if (seen.ending == lost)
    coverage.add_gap("it was killed, called exec or left without its C library, and its last events may be missing");
  if (is_attached && !seen.has_detached)
    coverage.add_gap("Frida did not confirm that it had let go: the script or the hooks may still be in the process");
  if (std::ranges::count(seen.messages, frida::MessageKind::error, &frida::Message::kind) != 0)
    coverage.add_gap("the script threw an error");
  if (std::ranges::any_of(seen.messages, [](const frida::Message& row) { return row.is_cut.has_value(); }))
    coverage.add_gap("messages are cut at 16,384 characters, and their data at 4 KiB");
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

  frida::Observation observe(Session& session, const Caller& caller, const frida::Plan& plan, Grounds& grounds) const {
    const frida::Python python = find_python(session.settings);
    if (pid) {
      declare_run(grounds, "none");
      return frida::attach(python, plan, *pid, caller.stop);
    }
    std::vector<std::string> words = launch.arguments;
    words.insert(words.begin(), Launch::program(TargetPath::parse(name.target)));
    process::Stage stage = launch.stage(session, caller);
    declare_run(grounds, stage);
    return frida::spawn(python, plan, stage, words, launch.input, caller.stop);
  }

  Reply run(Session& session, const Request& request) const {
    check();
    StaticSide side(session, request.caller, TargetPath::parse(name.target));
    for (const std::string& function : functions) side.add_hook(trimmed(function));
    frida::Plan plan = side.plan();
    plan.script = source();
    plan.max_calls = max_calls;
    plan.timeout_ms = launch.timeout_ms;

    Answer<Data> answer;
    const frida::Observation seen = observe(session, request.caller, plan, answer);
    answer.data = {.ending = seen.ending,
                   .exit_status = seen.exit_status,
                   .stdout = lines_of(seen.output),
                   .stderr = lines_of(seen.errors)};
    if (seen.ending == frida::Ending::faulted && seen.last_fault)
      answer.data.fault = FaultRow{seen.last_fault->kind, side.names_of({seen.last_fault->at}, false).front()};
    if (answer.data.fault) answer.limitations.emplace_back("Frida may have caused the fault: try capture_process");
    answer.coverage.add_scope({"one run"});
    add_gaps(answer.coverage, seen, pid.has_value());
    answer.limitations.emplace_back("what this run did not do, another may; child processes are not followed");
    if (!plan.hooks.empty()) {
      add_hooks(answer, plan, seen, side);
      add_calls(answer, plan, seen, side);
      answer.limitations.emplace_back("values are integer registers, read without their types");
    }
    Question question = runtime_question(request, {"frida", "Frida", seen.version}, side.target().subject);
    if (JsonArray digests = side.library_digests(); !digests.empty()) question.parameters["libraries"] = digests;
    if (plan.script) {
      answer.data.messages = seen.messages;
      answer.raw = JsonObject{{"script", to_json(*plan.script)}};
      question.parameters["script"] = sha256(as_bytes(*plan.script));
      answer.limitations.emplace_back("the script may have changed what the program did, and its messages are its own");
    }
    return first_page(session.record(question, untyped(answer)), request);
  }
};

}  // namespace

Tool instrument_with_frida_tool() {
  return session_tool<InstrumentWithFrida, Data>(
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
