#include "session/session.h"

#include <fmt/core.h>

#include "domain/dossier.h"
#include "providers/builtin/builtin.h"
#include "workspace/registry.h"

namespace rea {
namespace {

constexpr uint64_t largest_file = uint64_t{4} << 30;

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

WorkerSpec worker_spec(const Target& target, std::string key, const Settings& settings) {
  WorkerSpec spec{.target = target.path.canonical(),
                  .files = {target.file},
                  .opening = {.key = std::move(key),
                              .index_key = target.index_key,
                              .members = target.path.members,
                              .provider = target.profile.provider.id,
                              .load = target.load,
                              .jobs = settings.jobs,
                              .max_cache_bytes = settings.max_cache_bytes}};
  spec.files.insert(spec.files.end(), target.debug_files.begin(), target.debug_files.end());
  return spec;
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

// Takes the member out of each argument of the form MEMBER#FUNCTION.
std::optional<std::string> take_member(const Probe& probe, JsonObject& question) {
  for (const Member& row : probe.members.value_or(std::vector<Member>())) {
    bool is_named = false;
    for (auto& argument : question) {
      if (!text_of(argument.value()).starts_with(row.member + '#')) continue;
      argument.value().get_string().erase(0, row.member.size() + 1);
      is_named = true;
    }
    if (is_named) return row.member;
  }
  return std::nullopt;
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
  // Nor may an answer from before an edit be picked up after it.
  if (tool.takes_snapshot) label.key += annotations.batch_count();
  const auto work = [this, request](const Caller& own) {
    return request.tool->run(*this, {request.tool, request.arguments, request.medium, own});
  };
  return activities.run(std::move(label), work, caller, *patience);
}

std::string Session::digest_of(const FileVersion& file, const Caller& caller) const {
  if (file.size > largest_file) {
    throw Error(ErrorCode::resource_constraint, fmt::format("{} is larger than 4 GiB", file.path.string()),
                "Cut out the part that holds the code, and name that.");
  }
  const std::string key = "digest " + file.stamp;
  if (const auto known = cache.read(key)) return std::string(as_text(known->bytes));
  while (!file.is_settled()) {
    file.require_current();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  std::string digest = file.sha256(caller.stop);
  cache.write(key, as_bytes(digest));
  return digest;
}

Probe Session::probe_of(const Target& target, const std::string& file_digest, const Caller& caller) {
  const std::string key = json_text(JsonArray{"probe", builtin_provider().build_digest, file_digest,
                                              to_json(target.path.members), to_json(target.load)});
  if (const auto known = cache.read(key)) return from_json<Probe>(parse_json(as_text(known->bytes), "a cached probe"));

  // Its worker has nothing more to do, whatever the outcome.
  const auto evict = [&](const void*) {
    workers.evict([&](const WorkerSpec& spec) { return spec.opening.key == key; });
  };
  const std::unique_ptr<const void, decltype(evict)> eviction(this, evict);
  const Json found = workers.ask(worker_spec(target, key, settings), probe_task, {}, caller);
  cache.write(key, as_bytes(json_text(found)));
  return from_json<Probe>(found);
}

Target Session::resolve(const TargetPath& path, const TargetOptions& options, const Caller& caller) {
  const std::optional<Binding> binding = bindings.find(path.canonical());
  Target target{.path = path, .file = FileVersion::of(path.file)};
  target.load = options.load.value_or(binding ? binding->load : LoadOptions());
  std::ranges::sort(target.load.entry_points);

  const std::string file_digest = digest_of(target.file, caller);
  target.probe = probe_of(target, file_digest, caller);
  target.subject = {path.name(),
                    {target.probe.member_sha256.value_or(file_digest)},
                    target.probe.format,
                    target.probe.architecture,
                    path.canonical()};
  if (options.sha256) require_digest(target, *options.sha256);

  const Configuration configuration = settings.configuration();
  const ProviderChoice choice{options.provider, binding ? std::optional(binding->provider) : std::nullopt,
                              settings.environment_provider, configuration.default_provider};
  target.provider = target.probe.members ? builtin_provider()
                                         : select_provider(providers(configuration), choice, target.probe.format);
  JsonArray debug_digests;
  for (FileVersion& file : find_debug_files(path, target.probe)) {
    try {
      debug_digests.emplace_back(digest_of(file, caller));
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
  return target;
}

WorkerSpec Session::spec_of(const Target& target) {
  require_program(target);
  // An engine takes long to start, so its worker outlives any change to the annotations.
  const std::optional<EngineSetup>& setup = target.provider.setup;
  WorkerSpec spec =
      worker_spec(target, setup ? target.index_key + json_digest(to_json(*setup)) : target.key(), settings);
  spec.opening.setup = setup;
  spec.opening.is_live = target.provider.is_live;
  spec.annotations_digest = target.annotations.digest;
  spec.annotations = [this, revision = target.annotations] { return annotations.entries(revision); };
  return spec;
}

Json Session::ask_worker(const Target& target, std::string_view task, const JsonObject& arguments, const Caller& caller,
                         const Tool* tool) {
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
  Json result = ask_worker(target, tool.name, arguments, caller, &tool);
  return {from_json<Grounds>(result.at("grounds")), std::move(result.at("data")), std::move(result.at("raw"))};
}

Subject Session::identify(const TargetPath& path, const Caller& caller) {
  if (!path.members.empty()) return resolve(path, {}, caller).subject;
  return {
      .name = path.name(), .digest = {digest_of(FileVersion::of(path.file), caller)}, .local_path = path.canonical()};
}

Target Session::target_of(const JsonObject& arguments, JsonObject& question, const Caller& caller) {
  const auto options = arguments_from<TargetOptions>(arguments);
  Target target = resolve(TargetPath::parse(arguments_from<TargetName>(arguments).target), options, caller);
  const std::optional<std::string> name = take_member(target.probe, question);
  if (!name) return target;
  target.path.members.push_back(*name);
  // An expected digest is that of the container.
  return resolve(target.path, {options.provider, options.load}, caller);
}

std::string Session::decompile(const JsonObject& arguments, const SourceRequest& request, const Caller& caller) {
  JsonObject question = question_in(to_json(request).as_object());
  const Target target = target_of(arguments, question, caller);
  std::string text;
  for (const std::string& limitation : target.provider.limitations) text += comment_line("limitation", limitation);
  return text.append(text_of(ask_worker(target, decompile_task, question, caller)));
}

Evidence Session::analyze(const Request& request) {
  const Tool& tool = *request.tool;
  JsonObject question = question_in(request.arguments), arguments = request.arguments;
  if (tool.emulates && !arguments.contains("provider")) arguments["provider"] = "builtin";
  const Target target = target_of(arguments, question, request.caller);
  if (target.probe.members && tool.describe_container != nullptr) {
    return record(tool.name, question, &target, tool.describe_container(target.probe));
  }

  return recall(Session::question(tool.name, question, &target), target.provider.is_live, [&] {
    Answer<Json> answer = ask_tool(target, tool, question, request.caller);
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

void require_program(const Target& target) {
  if (!target.probe.members) return;
  std::vector<std::string> candidates;
  for (const Member& row : *target.probe.members) candidates.push_back(target.path.given.string() + '!' + row.member);
  throw Error(ErrorCode::ambiguous, target.subject.name + " holds a program for each of several architectures",
              "Give one of the candidates as the target.")
      .with("candidates", to_json(candidates));
}

}  // namespace rea
