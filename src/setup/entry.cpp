#include "setup/entry.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "process/host.h"
#include "setup/user_files.h"
#include "workspace/settings.h"

namespace rea::setup {
namespace {

constexpr const char* server_name = "rea";

Keys keys_in(const Document& document, const Dialect& dialect) {
  const std::string table(dialect.table), inner(dialect.inner_table);
  // A server may itself have the name of the inner table.
  const bool is_nested = !inner.empty() && document.at({table, inner}).is_object() &&
                         !document.at({table, inner, "type"}).is_string() && !document.has({table, server_name});
  return is_nested ? Keys{table, inner, server_name} : Keys{table, server_name};
}

bool is_script(const std::string& path) {
  std::string start(2, '\0');
  return std::ifstream(path).read(start.data(), 2) && start == "#!";
}

// `wanted` is the subcommand, and perhaps a flag with its value. The user's other words stay.
std::vector<std::string> merged_arguments(std::vector<std::string> words, std::span<const std::string> wanted) {
  if (std::ranges::count(words, wanted[0]) == 0) words.insert(words.begin(), wanted[0]);
  if (wanted.size() == 1) return words;
  for (auto word = words.begin(); word != words.end();) {
    const int length = *word == wanted[1] ? 2 : static_cast<int>(word->starts_with(wanted[1] + '='));
    word = length == 0 ? word + 1 : words.erase(word, word + std::min<ptrdiff_t>(length, words.end() - word));
  }
  words.insert(words.end(), wanted.begin() + 1, wanted.end());
  return words;
}

}  // namespace

Entry::Entry(const Place& place, std::string_view bytes)
    : dialect_(place.client->dialect), document_(place.file, bytes), keys_(keys_in(document_, dialect_)) {
  document_.require_tables({keys_.begin(), keys_.end() - 1});
}

Keys Entry::below(std::initializer_list<std::string_view> names) const {
  Keys keys = keys_;
  keys.insert(keys.end(), names.begin(), names.end());
  return keys;
}

Launch Entry::launch() const {
  const auto word_of = [](const Json& json) { return json.is_string() ? std::string(text_of(json)) : json_text(json); };
  Launch launch;
  const Json &command = member(value(), "command"),
             &list = dialect_.command_is_list ? command : member(value(), "args");
  if (!dialect_.command_is_list) {
    if (!command.is_string()) return launch;
    launch.words.push_back(word_of(command));
  }
  if (list.is_array()) std::ranges::transform(list.get_array(), std::back_inserter(launch.words), word_of);
  if (const JsonObject* variables = member(value(), dialect_.environment).if_object()) {
    for (const auto& [name, setting] : *variables) launch.environment[name] = word_of(setting);
  }
  return launch;
}

bool Entry::is_ours(std::string_view known_command) const {
  const std::vector<std::string> words = launch().words;
  if (words.empty() || words[0].empty()) return false;
  const std::optional<std::string> program = program_at(words[0]);
  if (words[0] == known_command || (program && is_same_file(*program, process::own_path()))) return true;
  // The TypeScript REA installs a script of the same name, which may be on the client's PATH alone.
  return program ? std::filesystem::path(words[0]).filename() == "rea" && !is_script(*program)
                 : words[0].ends_with("/rea");
}

bool Entry::is_disabled() const { return member(value(), "disabled") == true || member(value(), "enabled") == false; }

JsonObject Entry::write_anew(const Launch& launch) {
  JsonObject entry;
  if (!dialect_.type.empty()) entry["type"] = dialect_.type;
  if (dialect_.command_is_list) {
    entry["command"] = to_json(launch.words);
  } else {
    entry["command"] = launch.words[0];
    entry["args"] = JsonArray(launch.words.begin() + 1, launch.words.end());
  }
  JsonObject variables;
  for (const auto& [name, setting] : launch.environment) variables[name] = setting;
  if (!variables.empty()) entry[dialect_.environment] = variables;
  document_.set(keys_, entry);
  return entry;
}

JsonObject Entry::update(const Launch& launch) {
  JsonObject written;
  const auto set = [&](const Keys& keys, std::string_view name, const std::string& wanted, const std::string& found) {
    if (wanted == found) return;
    document_.set(keys, Json(wanted));
    written[name] = wanted;
  };
  Launch present = this->launch();
  set(dialect_.command_is_list ? below({"command", "0"}) : below({"command"}), "command", launch.words[0],
      present.words[0]);
  const std::vector<std::string> before(present.words.begin() + 1, present.words.end());
  if (std::vector<std::string> words = merged_arguments(before, std::span(launch.words).subspan(1)); words != before) {
    if (dialect_.command_is_list) words.insert(words.begin(), launch.words[0]);
    document_.set(below({dialect_.command_is_list ? "command" : "args"}), to_json(words));
    written["args"] = JsonArray(launch.words.begin() + 1, launch.words.end());
  }
  for (const auto& [name, setting] : launch.environment) {
    document_.require_tables(below({dialect_.environment}));
    set(below({dialect_.environment, name}), name, setting, present.environment[name]);
  }
  return written;
}

Launch own_launch(const std::filesystem::path& workspace) {
  Launch launch{{process::own_path(), "mcp"}};
  if (resolved(workspace) != resolved(usual_workspace())) launch.environment["REA_HOME"] = workspace;
  return launch;
}

}  // namespace rea::setup
