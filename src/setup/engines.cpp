#include "setup/engines.h"

#include <fmt/core.h>

#include "base/error.h"
#include "setup/edit/document.h"
#include "workspace/registry.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;
using Candidates = std::vector<std::string>;

// Settings of config.toml, by engine.
using Found = std::map<std::string, std::map<std::string, std::string>>;

// The last by name comes first, as it is likely the newest.
void add_folders(Candidates& candidates, std::initializer_list<fs::path> parents, std::string_view prefix) {
  for (const fs::path& parent : parents) {
    Candidates found;
    std::error_code problem;
    for (fs::directory_iterator entry(parent, problem), end; !problem && entry != end; entry.increment(problem)) {
      if (lowercase(entry->path().filename().native()).starts_with(prefix)) found.push_back(entry->path());
    }
    std::ranges::sort(found);
    candidates.insert(candidates.end(), found.rbegin(), found.rend());
  }
}

Candidates usual_folders(std::string_view prefix) {
  const fs::path home = user_home();
  Candidates folders;
  add_folders(folders,
              {home, home / "opt", home / "tools", home / "Applications", home / ".local/opt", home / ".local/share",
               "/opt", "/usr/local", "/usr/local/share", "/usr/share", "/usr/lib", "/snap/ghidra/current"},
              prefix);
  return folders;
}

Candidates ghidra_folders() {
  Candidates folders;
  for (const char* name : {"ghidraRun", "ghidra", "analyzeHeadless"}) {
    if (const auto program = program_at(name)) {
      const fs::path folder = resolved(*program).parent_path();
      folders.push_back(folder.filename() == "support" ? folder.parent_path() : folder);
    }
  }
  std::ranges::move(usual_folders("ghidra"), std::back_inserter(folders));
  std::erase_if(folders, [](const fs::path& folder) { return !is_there(folder / "support/analyzeHeadless"); });
  return folders;
}

Candidates jadx_folders() {
  Candidates folders;
  if (const auto program = program_at("jadx")) folders.push_back(resolved(*program).parent_path().parent_path());
  std::ranges::move(usual_folders("jadx"), std::back_inserter(folders));
  std::erase_if(folders, [](const fs::path& folder) { return !is_there(folder / "bin/jadx"); });
  return folders;
}

Candidates jdk_folders() {
  Candidates folders;
  if (const auto given = environment_variable("JAVA_HOME")) folders.push_back(user_path(*given));
  if (const auto compiler = program_at("javac")) folders.push_back(resolved(*compiler).parent_path().parent_path());
  add_folders(folders, {"/usr/lib/jvm", user_home() / ".sdkman/candidates/java", user_home() / ".jdks"}, "");
  // With none, the provider still has to say what is lacking.
  folders.emplace_back();
  return folders;
}

class Finder {
 public:
  Finder(const Configuration& configuration, std::vector<std::string>& notes) : named_(configuration), notes_(notes) {}

  Found find() && {
    find_with_jdk("ghidra", ghidra_folders());
    find_with_jdk("jadx", jadx_folders());
    find_program("hopper", "launcher", {"/opt/hopper/bin/Hopper", "Hopper", "hopper"});
    find_program("ida", "mcp", {"idalib-mcp", user_home() / ".local/bin/idalib-mcp"});
    const auto holds_ida = [](const fs::path& folder) { return is_there(folder / "libidalib.so"); };
    if (!found_.contains("ida") && std::ranges::any_of(usual_folders("ida"), holds_ida))
      notes_.emplace_back("IDA is installed, but rea reaches it through idalib-mcp of ida-pro-mcp, which is not.");
    return std::move(found_);
  }

 private:
  void find_with_jdk(const std::string& id, const Candidates& usual) {
    const Candidates jdks = jdk_folders();
    std::vector<EngineSetup> setups;
    if (named_.engines.contains(id)) {
      const EngineSetup& named = named_.engines.at(id);
      if (named.environment.contains("JAVA_HOME")) setups.push_back(named);
    }
    for (const std::string& folder : named_or(id, usual)) {
      for (const std::string& jdk : jdks) setups.push_back({folder, {{"JAVA_HOME", jdk}}});
    }
    if (const EngineSetup* setup = first_usable(id, setups)) {
      found_[id] = {{"install_dir", setup->location},
                    {"java_home", user_path(text_of(setup->environment.at("JAVA_HOME")))}};
    }
  }

  void find_program(const std::string& id, const std::string& key, Candidates usual) {
    std::erase_if(usual, [](const std::string& command) { return !program_at(command); });
    std::vector<EngineSetup> setups;
    for (const std::string& command : named_or(id, usual)) setups.push_back({program_at(command).value_or(command)});
    if (const EngineSetup* setup = first_usable(id, setups)) found_[id][key] = setup->location;
  }

  Candidates named_or(const std::string& id, const Candidates& usual) const {
    return named_.engines.contains(id) ? Candidates{named_.engines.at(id).location} : usual;
  }

  const EngineSetup* first_usable(const std::string& id, const std::vector<EngineSetup>& setups) {
    std::optional<std::string> note;
    for (const EngineSetup& setup : setups) {
      const Provider provider = providers({.engines = {{id, setup}}}).back();
      if (!provider.unusable) return &setup;
      if (!note)
        note = fmt::format("{} cannot be used: {}. {}", provider.identity.name, *provider.unusable, provider.remedy);
    }
    if (note) notes_.push_back(*note);
    return nullptr;
  }

  const Configuration& named_;
  std::vector<std::string>& notes_;
  Found found_;
};

Change recording(const fs::path& path, const Found& found, const std::string& default_provider,
                 const std::optional<std::string>& bytes) {
  if (found.empty()) return {Action::none, "no other engine is ready, and none is needed"};
  Document document(path, bytes.value_or(""));
  std::vector<std::string> added;
  const auto add = [&](const Keys& keys, const std::string& value) {
    if (document.has(keys)) return;
    document.set(keys, Json(value));
    added.push_back(joined(keys, ".") + " = " + json_text(Json(value)));
  };
  add({"default_provider"}, default_provider);
  for (const auto& [id, settings] : found) {
    for (const auto& [key, value] : settings) add({id, key}, value);
  }
  if (added.empty()) return {Action::none, "the engines are recorded"};
  return {.action = Action::add, .detail = joined(added, ", "), .after = document.bytes(), .needs_backup = true};
}

}  // namespace

Task record_engines(const Settings& settings, std::vector<std::string>& notes) {
  const fs::path path = settings.home / "config.toml";
  Task task{.kind = FileKind::engines, .file = path};
  try {
    const Found found = Finder(settings.configuration(), notes).find();
    const std::string chosen = settings.environment_provider.value_or("");
    task.decide = [=](const std::optional<std::string>& bytes, const Record& /*record*/) {
      return recording(path, found, found.contains(chosen) ? chosen : "builtin", bytes);
    };
  } catch (const Error& error) {
    task.decide = [error](const auto&...) -> Change { throw Error(error); };
  }
  return task;
}

}  // namespace rea::setup
