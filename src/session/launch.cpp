#include "session/launch.h"

#include <fmt/core.h>

#include "domain/redaction.h"
#include "process/host.h"
#include "session/plain_file.h"
#include "workspace/host_programs.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_copied_bytes = uint64_t{2} << 30;
constexpr uint64_t most_copied_files = 100'000;

[[noreturn]] void refuse(std::string_view argument, const std::string& problem, std::string remedy = {}) {
  throw Error(ErrorCode::invalid_request, fmt::format("{}: {}", argument, problem), std::move(remedy))
      .with("argument", Json(argument));
}

fs::path existing(std::string_view argument, const std::string& text) {
  std::error_code problem;
  fs::path path = fs::canonical(user_path(text), problem);
  if (problem) refuse(argument, fmt::format("{}: {}", in_quotes(text), problem.message()));
  return path;
}

void require_small(const fs::path& source) {
  uint64_t bytes = 0, count = 0;
  const auto add = [&](const fs::directory_entry& entry) {
    if (!entry.is_symlink() && entry.is_regular_file()) bytes += entry.file_size();
    if (bytes > most_copied_bytes || ++count > most_copied_files)
      refuse("files", source.string() + " holds more than 2 GiB or 100,000 files",
             "The program can read it where it is: give its absolute path as an argument.");
  };
  add(fs::directory_entry(source));
  if (fs::is_directory(source)) std::ranges::for_each(fs::recursive_directory_iterator(source), add);
}

void copy_in(const fs::path& work, const std::string& name, const fs::path& source) {
  const fs::path inner = fs::path(name).lexically_normal();
  // An earlier copy may have brought a link.
  std::error_code problem;
  const fs::path destination = fs::weakly_canonical(work / inner, problem);
  if (name.empty() || name.contains('\0') || !(destination / "").native().starts_with((work / "").native()) ||
      fs::is_symlink(destination, problem))
    refuse("files", in_quotes(name) + " is no name within the working folder", R"(Give {"NAME": "PATH"}.)");
  try {
    require_small(source);
    fs::create_directories(destination.parent_path());
    fs::copy(source, destination, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  } catch (const fs::filesystem_error& error) {
    refuse("files", fmt::format("cannot copy {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace

void Launch::declare(Parameters& parameters) {
  parameters.optional("arguments", arguments, "Of the program");
  parameters.optional("input", input, "Text for stdin");
  parameters.optional("environment", environment, "{NAME:value}");
  parameters.optional("files", files, "{name:path} to copy into its folder");
  parameters.optional("network", network, "Allow it");
  parameters.optional("writable", writable, "Host paths");
  parameters.optional("timeout_ms", timeout_ms, "Deadline", Bounds{1, 3'600'000});
}

fs::path Launch::program(const TargetPath& target) {
  require_plain_file(target, "run");
  FileVersion::of(target.file);
  // A program such as BusyBox goes by the name of the link.
  fs::path program = target.given_member.empty() ? target.given : target.file;
  if (!process::find_program(program.filename(), program.parent_path().native()))
    throw Error(ErrorCode::target_unavailable, program.string() + " may not be executed",
                "Give it, or a copy, that permission: chmod +x. For a script, name its interpreter.")
        .not_retryable();
  return program;
}

process::Stage Launch::stage(const Session& session, const Caller& caller) const {
  if (std::ranges::any_of(arguments, [](const std::string& word) { return word.contains('\0'); }))
    refuse("arguments", "one holds a NUL character");
  for (const auto& [name, value] : environment) {
    if (name.empty() || name.contains('=') || (name + value).contains('\0'))
      refuse("environment", in_quotes(name) + " cannot be set so");
  }
  process::StageRequest request{find_host_program(session.settings, "bubblewrap"), network, {}, environment};
  for (const std::string& path : writable) request.writable.push_back(existing("writable", path));
  process::Stage stage(std::move(request));
  for (const auto& [name, path] : files) {
    caller.throw_if_cancelled();
    copy_in(stage.work(), name, existing("files", path));
  }
  return stage;
}

void declare_run(Grounds& grounds, std::string isolation) {
  const process::HostIdentity host = process::host_identity();
  const std::string id = json_digest(JsonArray{host.system, host.architecture, isolation}).substr(0, 16);
  grounds.authority = Authority::controlled_replay;
  grounds.environment = Environment{id, host.system, host.architecture, std::move(isolation)};
}

void declare_run(Grounds& grounds, const process::Stage& stage) {
  declare_run(grounds, stage.isolation());
  if (stage.no_sandbox())
    grounds.limitations.push_back("it ran with no sandbox, and could use the network and your files: " +
                                  *stage.no_sandbox());
}

Question runtime_question(const Request& request, ProviderIdentity provider, std::optional<Subject> subject) {
  Question question = Session::question(request.tool->name, question_in(request.arguments));
  question.provider = std::move(provider);
  if (Json* variables = question.parameters.if_contains("environment")) {
    Redactor redactor(false);
    for (auto& variable : variables->as_object())
      variable.value() = to_json(redactor.value(variable.key(), text_of(variable.value())));
  }
  if (subject) {
    question.parameters["target"] = subject->digest.sha256;
    question.subject = std::move(*subject);
  }
  return question;
}

}  // namespace rea
