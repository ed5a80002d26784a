#include "session/session.h"

#include <fmt/core.h>

#include "base/json_list.h"
#include "domain/capture_kinds.h"
#include "domain/dossier.h"
#include "domain/script_files.h"
#include "providers/builtin/builtin.h"
#include "session/container.h"
#include "session/program_choice.h"
#include "workspace/registry.h"

namespace rea {
namespace {

void require_digest(const Target& target, const std::string& expected) {
  std::string digest = lowercase(trimmed(expected));
  if (digest.starts_with("sha256:")) digest.erase(0, 7);
  if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(ErrorCode::invalid_request, fmt::format("sha256 must be 64 hex digits, not {}", in_quotes(expected)));
  }
  if (digest == target.subject.digest.sha256) return;
  throw Error(ErrorCode::artifact_changed, target.subject.name + " does not have the expected digest",
              "Point at the file that you mean, or leave sha256 out to analyse this one.")
      .with("expected_sha256", Json(digest))
      .with("actual_sha256", Json(target.subject.digest.sha256))
      .not_retryable();
}

// Network captures and V8 bytecode are recognised, and can be read only as data.
void refuse_capture_or_code_cache(const Target& target) {
  if (is_capture_kind(target.facts.kind))
    throw Error(
        ErrorCode::unsupported_target,
        fmt::format("{} is a capture of network traffic ({}), and no program", target.subject.name, target.facts.kind),
        "Read it with inspect_network_capture.");
  if (target.facts.kind != bytecode_kind) return;
  throw Error(ErrorCode::unsupported_target,
              target.subject.name + " is V8 bytecode (a code cache, as bytenode writes), which holds no source",
              R"(Its names and strings can be searched with load {"architecture": "data", "base": "0x0"}.)");
}

// Unicorn is under the GPL, so it is linked only into a program of its own, which lies beside this one.
std::string emulator_executable() {
  std::error_code problem;
  const std::filesystem::path path =
      std::filesystem::read_symlink(process::own_executable, problem).replace_filename("rea-replay");
  if (!std::filesystem::exists(path, problem))
    throw Error(ErrorCode::provider_unavailable, path.string() + " is missing",
                "Put rea-replay, of the same build, beside rea.");
  return path;
}

// Another program's decompiler may only have been slow, or have been killed.
bool has_engine_failure(const Evidence& evidence) {
  const Json& reason = member(member(member(evidence.data(), "facet_availability"), "pseudocode"), "reason");
  return evidence.question().provider.id != builtin_provider().identity.id && reason.is_string() &&
         text_of(reason) != not_requested;
}

// Of an app with one native library, that library is the program, which a reader may not expect.
std::string note_on_choice(Session& session, const TargetPath& path, const Target& chosen, const Caller& caller) {
  if (is_joint(chosen.facts) || chosen.path.member == path.member) return "";
  const Target whole = session.resolve(path, {builtin_provider().identity.id}, caller);
  if (!whole.is_container()) return "";
  const Container members(session, whole, caller);
  const std::vector<MemberFacts>& rows = members.listing().members;
  const auto code = std::ranges::find_if(rows, [](const MemberFacts& row) { return row.app && row.kind == "dex"; });
  if (code == rows.end()) return "";
  return comment_line("member", chosen.facts.member + "; the Dalvik code is at " +
                                    member_path(member_path(path.given.native(), path.given_member), code->member));
}

// Of the files that a run is given. It may itself change a folder, or a file among its own arguments.
std::string stamps_of_files_in(const Json& argument) {
  std::string stamps;
  for (const Json& element : rows_of(argument)) stamps += stamps_of_files_in(element);
  if (const JsonObject* object = argument.if_object()) {
    for (const auto& [name, value] : *object)
      stamps += name == "writable" || name == "arguments" ? "" : stamps_of_files_in(value);
  }
  std::error_code problem;
  const std::string_view text = text_of(argument);
  const std::filesystem::path path = text.empty() || text.contains('\0') ? "" : user_path(text);
  return std::filesystem::is_regular_file(path, problem) ? current_stamp(path).value_or("") : stamps;
}

TargetPath path_in(const JsonObject& arguments) {
  return TargetPath::parse(arguments_from<TargetName>(arguments).target);
}

Answer<Json> answer_in(Json result) {
  return {from_json<Grounds>(result.at("grounds")), std::move(result.at("data")), std::move(result.at("raw"))};
}

}  // namespace

Session::Session(Settings settings)
    : settings(std::move(settings)),
      cache(this->settings.home / "cache", this->settings.max_cache_bytes),
      store(this->settings.home),
      workers(this->settings, cache.folder()),
      snapshot_(this->settings.snapshot ? std::make_unique<Snapshot>(*this->settings.snapshot) : nullptr) {}

Reply Session::call(const Tool& tool, const Json& arguments, Medium medium, const Caller& caller,
                    std::optional<std::chrono::milliseconds> patience) {
  const Request request{&tool, checked_arguments(tool.parameters, arguments), medium, caller};
  if (!patience) return tool.run(*this, request);

  ActivityLabel label{.tool = std::string(tool.name), .key = std::string(tool.name) + json_text(request.arguments)};
  if (const Json& target = member(request.arguments, "target"); target.is_string()) {
    // The same words are another call once the file or its binding has changed.
    const TargetPath path = TargetPath::parse(text_of(target));
    label.target = path.canonical();
    label.key += json_text(to_json(bindings.find(label.target))) + current_stamp(path.file).value_or("");
  }
  label.is_live = !tool.allowed_by.empty();
  if (label.is_live) label.key += stamps_of_files_in(request.arguments);
  // Nor may an answer from before an edit be picked up after it.
  if (tool.takes_snapshot) label.key += annotations.batch_count();
  const auto work = [this, request](const Caller& own) {
    return request.tool->run(*this, {request.tool, request.arguments, request.medium, own});
  };
  return activities.run(std::move(label), work, caller, *patience);
}

Target Session::resolve(const TargetPath& path, const TargetOptions& options, const Caller& caller) {
  Target target{.path = path, .source = Source::of(path.file, cache, caller)};
  const auto probe_as_bound = [&] {
    const std::optional<Binding> found = bindings.find(target.path.canonical());
    target.load = options.load.value_or(found ? found->load : LoadOptions());
    std::ranges::sort(target.load.entry_points);
    probe(*this, target, caller);
    return found;
  };
  std::optional<Binding> binding = probe_as_bound();
  // A binding is kept under the whole name of a member.
  if (!binding && bindings.find(target.path.canonical())) binding = probe_as_bound();

  const Configuration configuration = settings.configuration();
  const ProviderChoice choice{options.provider, binding ? std::optional(binding->provider) : std::nullopt,
                              settings.environment_provider, configuration.default_provider};
  target.provider = target.facts.role == MemberRole::program
                        ? select_provider(providers(configuration), choice, target.facts.kind)
                        : builtin_provider();
  complete(target, caller);
  if (options.sha256) require_digest(target, *options.sha256);
  return target;
}

void Session::complete(Target& target, const Caller& caller) {
  const MemberFacts& facts = target.facts;
  target.subject = {target.path.name(), {*facts.sha256}, facts.kind, {}, target.path.canonical()};
  if (facts.architecture) target.subject.architecture = *facts.architecture;
  // Any member can be read as data.
  const bool is_data = facts.role == MemberRole::plain && !target.path.given_member.empty() && !facts.problem;
  if (const auto declared = is_data ? LoadOptions{"data", Address{0}} : facts.load) {
    target.load.architecture = declared->architecture;
    target.load.base = declared->base;
    if (target.load.entry_points.empty()) target.load.entry_points = declared->entry_points;
  }
  JsonArray debug_digests;
  for (FileVersion& file : find_debug_files(target.path, facts.debug_paths)) {
    try {
      debug_digests.emplace_back(digest_of(file, cache, caller));
      target.debug_files.push_back(std::move(file));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::target_unavailable && error.code() != ErrorCode::resource_constraint) throw;
      debug_digests.emplace_back(nullptr);
      target.lacks_debug_file = true;
    }
  }
  target.profile = AnalysisProfile::of(
      target.provider.identity,
      {{"engine_build", target.provider.build_digest}, {"load", to_json(target.load)}, {"debug_files", debug_digests}});
  target.index_key = target.key();
  // Addresses are relative to a base that the analyst gives.
  target.set_annotations(
      annotations.latest(target.subject.digest.sha256 + (target.load.base ? '@' + hex(*target.load.base) : "")));
}

WorkerSpec Session::spec_of(const Target& target) {
  // An engine takes long to start, so its worker outlives any change to the annotations.
  const std::optional<EngineSetup>& setup = target.provider.setup;
  WorkerSpec spec =
      worker_spec(target, setup ? target.index_key + json_digest(to_json(*setup)) : target.key(), settings);
  spec.files.insert(spec.files.end(), target.debug_files.begin(), target.debug_files.end());
  spec.opening.program = program_opening(target);
  spec.opening.setup = setup;
  spec.opening.is_live = target.provider.is_live;
  spec.annotations_digest = target.annotations.digest;
  spec.annotations = [this, revision = target.annotations] { return annotations.entries(revision); };
  return spec;
}

Json Session::ask_worker(const Target& target, std::string_view task, const JsonObject& arguments, const Caller& caller,
                         const Tool* tool) {
  require_program(*this, target, caller);
  const bool reads_data = target.load.architecture && tool != nullptr && tool->reads_any_bytes;
  if (!reads_data) refuse_capture_or_code_cache(target);
  if (tool != nullptr && tool->emulates && is_joint(target.facts))
    throw Error(ErrorCode::capability_unavailable, "only machine code can be run, and this is bytecode or source code",
                "Read it with analyze_function, or name a native library.");
  if (target.shares_worker) return ask_shared_worker(*this, target, task, arguments, caller);
  WorkerSpec spec = spec_of(target);
  if (tool != nullptr && tool->emulates) {
    if (target.provider.setup)
      throw Error(ErrorCode::capability_unavailable, "only the provider builtin can run code", "Leave provider out.");
    spec.opening.key += " emulator";
    spec.executable = emulator_executable();
    spec.reserved_bytes = uint64_t{1} << 30;  // for translated code
    spec.longest_task = std::chrono::seconds(120);
  }
  return workers.ask(spec, task, arguments, caller);
}

Answer<Json> Session::ask_tool(const Target& target, const Tool& tool, const JsonObject& arguments,
                               const Caller& caller) {
  return answer_in(ask_worker(target, tool.name, arguments, caller, &tool));
}

Subject Session::identify(const TargetPath& path, const Caller& caller) {
  if (std::error_code problem; !path.member.empty() || std::filesystem::is_directory(path.file, problem))
    return resolve(path, {builtin_provider().identity.id}, caller).subject;
  return {.name = path.name(),
          .digest = {digest_of(FileVersion::of(path.file), cache, caller)},
          .local_path = path.canonical()};
}

Target Session::target_named(const TargetPath& path, const TargetOptions& options, const JsonObject& question,
                             const Caller& caller) {
  // `load` is then for the member.
  if (options.load && names_a_member(question)) {
    if (Target whole = resolve(path, {options.provider, {}, options.sha256}, caller); whole.is_container())
      return whole;
  }
  Target target = resolve(path, options, caller);
  if (!options.load && names_an_inner_program(*this, target, question, caller))
    target.facts.role = MemberRole::container;
  return target;
}

Target Session::program_in(const Target& container, TargetOptions options, JsonObject& question, const Caller& caller) {
  return choose_program(*this, container, std::move(options), question, caller);
}

Target Session::target_of(const TargetPath& path, const TargetOptions& options, JsonObject& question,
                          const Caller& caller) {
  const Target target = target_named(path, options, question, caller);
  return target.is_container() ? program_in(target, options, question, caller) : target;
}

Target Session::target_of(const JsonObject& arguments, JsonObject& question, const Caller& caller) {
  return target_of(path_in(arguments), arguments_from<TargetOptions>(arguments), question, caller);
}

std::string Session::decompile(const JsonObject& arguments, const SourceRequest& request, const Caller& caller) {
  JsonObject question = question_in(to_json(request).as_object());
  const Target target = target_of(arguments, question, caller);
  std::string text =
      member(question, "function").is_string() ? "" : note_on_choice(*this, path_in(arguments), target, caller);
  for (const std::string& limitation : target.provider.limitations) text += comment_line("limitation", limitation);
  return text.append(text_of(ask_worker(target, decompile_task, question, caller)));
}

Evidence Session::analyze(const Request& request) {
  const Tool& tool = *request.tool;
  JsonObject question = question_in(request.arguments), arguments = request.arguments;
  if (tool.emulates && !arguments.contains("provider")) arguments["provider"] = "builtin";
  const bool takes_any_file = tool.analyze == nullptr && tool.analyze_artifact != nullptr;
  if (takes_any_file) arguments["provider"] = "builtin";
  const auto options = arguments_from<TargetOptions>(arguments);
  Target target = target_named(path_in(arguments), options, question, request.caller);

  std::optional<Container> container;
  const bool is_whole = target.is_container() || (tool.takes_captures && is_capture_kind(target.facts.kind));
  if (takes_any_file || (is_whole && tool.analyze_artifact != nullptr && is_plain(options))) {
    container.emplace(*this, target, request.caller);
    if (tool.analyze != nullptr) container->add_programs();
    target = container->whole();
  } else if (target.is_container()) {
    target = tool.takes_scripts ? scripts_of(*this, target, request.caller)
                                : program_in(target, options, question, request.caller);
  }

  return recall(Session::question(tool.name, question, &target), target.provider.is_live, [&] {
    Answer<Json> answer =
        container ? answer_in(container->ask(tool.name, question)) : ask_tool(target, tool, question, request.caller);
    if (tool.amend != nullptr) tool.amend(answer.data, target);
    declare_caveats(target, answer);
    return answer;
  });
}

Question Session::question(std::string_view operation, JsonObject parameters, const Target* target) {
  Question question{.operation = std::string(operation), .parameters = std::move(parameters)};
  question.provider = builtin_provider().identity;
  if (target != nullptr) {
    question.parameters["target"] = target->subject.digest.sha256;
    question.subject = target->subject;
    question.provider = target->provider.identity;
    question.profile = target->profile;
  }
  return question;
}

Evidence Session::recall(const Question& question, bool may_change, const std::function<Answer<Json>()>& work) {
  if (may_change) return record(question, work());
  const std::string key = "answer " + question.key();
  std::optional<Evidence> evidence = snapshot_ ? snapshot_->find(question) : std::nullopt;
  const auto id = evidence ? std::nullopt : cache.read(key);
  if (evidence) store.retain(*evidence, Store::Origin::imported);
  if (id) evidence = store.find(as_text(id->bytes));
  if (!evidence) {
    evidence = record(question, work());
    if (!has_engine_failure(*evidence)) cache.write(key, as_bytes(evidence->id()));
  }
  evidence->rename_subject(*question.subject);
  if (snapshot_) snapshot_->add(*evidence);
  return std::move(*evidence);
}

Evidence Session::record(const Question& question, Answer<Json> answer) {
  Evidence evidence(question, std::move(answer));
  store.retain(evidence);
  return evidence;
}

Evidence Session::record(std::string_view operation, JsonObject parameters, const Target* target, Answer<Json> answer) {
  if (target != nullptr) declare_caveats(*target, answer);
  return record(question(operation, std::move(parameters), target), std::move(answer));
}

JsonObject question_in(const JsonObject& arguments) {
  static const std::vector<Parameter> shared = parameters_of<TargetName, TargetOptions, Paging>();
  JsonObject question;
  for (const auto& [name, value] : arguments) {
    if (std::ranges::count(shared, std::string_view(name), &Parameter::name) != 0) continue;
    question[name] = value.is_string() ? Json(valid_utf8(value.get_string())) : value;
  }
  return question;
}

Reply run_analysis(Session& session, const Request& request) { return first_page(session.analyze(request), request); }

Reply first_page(Evidence evidence, const Request& request) {
  const bool defers = request.tool->first_page_rows != nullptr && !request.medium.json;
  const FirstPage rows = defers ? request.tool->first_page_rows(request.arguments, evidence.data()) : FirstPage();
  Page page = cut_page(evidence, evidence.data(), std::nullopt, arguments_from<Paging>(request.arguments),
                       request.medium, rows);
  return {std::move(evidence), std::move(page)};
}

}  // namespace rea
