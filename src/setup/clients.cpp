#include "setup/clients.h"

#include <algorithm>

#include "base/error.h"
#include "setup/user_files.h"
#include "workspace/settings.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

fs::path folder_from(const char* variable, const fs::path& usual) {
  const std::optional<std::string> given = environment_variable(variable);
  return given ? user_path(*given) : usual;
}

fs::path current_folder() {
  std::error_code problem;
  fs::path folder = fs::current_path(problem);
  if (problem)
    throw Error(ErrorCode::invalid_request, "the current folder cannot be found: " + problem.message(),
                "Change to another folder.");
  return folder;
}

Location in_folder(const fs::path& folder, std::string_view file, const fs::path& skills = {}) {
  return {folder, {folder / file}, skills};
}

std::vector<Client> list_clients() {
  const fs::path home = fs::absolute(user_home()), here = current_folder(),
                 config = folder_from("XDG_CONFIG_HOME", home / ".config"),
                 claude = folder_from("CLAUDE_CONFIG_DIR", home / ".claude"),
                 gemini = folder_from("GEMINI_CLI_HOME", home), opencode = config / "opencode";
  return {
      {.id = "claude-code",
       .name = "Claude Code",
       .programs = {"claude"},
       .dialect = {.type = "stdio"},
       .strictness = {.refuses_comments = true, .refuses_trailing_commas = true},
       .user = {{claude, {folder_from("CLAUDE_CONFIG_DIR", home) / ".claude.json"}, claude / "skills"}},
       .project = {in_folder(here, ".mcp.json", here / ".claude/skills")}},
      {.id = "claude-desktop",
       .name = "Claude Desktop",
       .programs = {"claude-desktop"},
       .user = {in_folder(config / "Claude", "claude_desktop_config.json")}},
      {.id = "codex",
       .name = "Codex",
       .programs = {"codex"},
       .dialect = {.table = "mcp_servers"},
       .user = {in_folder(folder_from("CODEX_HOME", home / ".codex"), "config.toml", home / ".agents/skills")},
       .project = {in_folder(here / ".codex", "config.toml", here / ".agents/skills")}},
      {.id = "cursor",
       .name = "Cursor",
       .programs = {"cursor", "cursor-agent"},
       .user = {in_folder(home / ".cursor", "mcp.json", home / ".cursor/skills")},
       .project = {in_folder(here / ".cursor", "mcp.json", here / ".cursor/skills")}},
      {.id = "gemini",
       .name = "Gemini CLI",
       .programs = {"gemini"},
       .strictness = {.refuses_trailing_commas = true, .refuses_mark = true},
       .user = {in_folder(gemini / ".gemini", "settings.json", gemini / ".agents/skills")},
       .project = {in_folder(here / ".gemini", "settings.json", here / ".agents/skills")}},
      {.id = "opencode",
       .name = "OpenCode",
       .programs = {"opencode"},
       .dialect = {.table = "mcp",
                   .type = "local",
                   .environment = "environment",
                   .command_is_list = true,
                   .inner_table = "servers"},
       .user = {{opencode, {opencode / "opencode.jsonc", opencode / "opencode.json"}, opencode / "skills"}},
       .project = {{here, {here / "opencode.jsonc", here / "opencode.json"}, here / ".opencode/skills"}}},
      {.id = "vscode",
       .name = "VS Code",
       .programs = {"code"},
       .dialect = {.table = "servers", .type = "stdio"},
       .user = {in_folder(config / "Code/User", "mcp.json", home / ".copilot/skills")},
       .project = {in_folder(here / ".vscode", "mcp.json", here / ".github/skills")}},
      {.id = "windsurf",
       .name = "Windsurf",
       .programs = {"windsurf", "devin-desktop"},
       .user = {in_folder(home / ".codeium/windsurf", "mcp_config.json", home / ".codeium/windsurf/skills"),
                in_folder(config / "devin", "mcp_config.json", config / "devin/skills")}},
  };
}

// "Claude Code", "claude_code" and "claudecode" are one name.
std::string simplified(std::string_view name) {
  std::string letters = lowercase(name);
  std::erase_if(letters, [](char sign) { return sign == ' ' || sign == '-' || sign == '_'; });
  return letters;
}

bool is_named(const Client& client, std::string_view name) {
  return simplified(name) == simplified(client.id) || simplified(name) == simplified(client.name);
}

std::vector<const Client*> clients_that(auto condition) {
  std::vector<const Client*> found;
  for (const Client& client : clients()) {
    if (condition(client)) found.push_back(&client);
  }
  return found;
}

}  // namespace

bool Client::is_detected() const {
  const auto is_used = [](const Location& location) {
    return is_there(location.folder) || std::ranges::any_of(location.files, is_there);
  };
  return std::ranges::any_of(user, is_used) ||
         std::ranges::any_of(programs, [](const std::string& program) { return program_at(program).has_value(); });
}

std::span<const Client> clients() {
  static const std::vector<Client> all = list_clients();
  return all;
}

std::vector<const Client*> clients_named(std::span<const std::string> names) {
  for (const std::string& name : names) {
    if (std::ranges::any_of(clients(), [&](const Client& client) { return is_named(client, name); })) continue;
    std::vector<std::string> ids;
    std::ranges::transform(clients(), std::back_inserter(ids), &Client::id);
    throw Error(ErrorCode::invalid_request, "there is no client " + in_quotes(name),
                "Name one of " + joined(ids, ", ") + '.');
  }
  return clients_that([&](const Client& client) {
    return std::ranges::any_of(names, [&](const std::string& name) { return is_named(client, name); });
  });
}

std::vector<const Client*> all_clients() {
  return clients_that([](const Client& /*client*/) { return true; });
}

std::vector<const Client*> detected_clients() { return clients_that(std::mem_fn(&Client::is_detected)); }

std::vector<Place> places_of(const Client& client, Level level) {
  std::vector<Place> places;
  for (const Location& location : client.locations(level)) {
    for (const fs::path& file : location.files) places.push_back({&client, level, file, location.skills});
  }
  return places;
}

}  // namespace rea::setup
