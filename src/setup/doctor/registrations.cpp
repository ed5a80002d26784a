#include <fmt/core.h>

#include "base/error.h"
#include "process/host.h"
#include "setup/doctor/examination.h"
#include "setup/registration.h"
#include "setup/skill.h"
#include "setup/strictness.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

std::string setup_remedy(const Client& client, Level level) {
  return fmt::format("Run: rea setup --client {}{}", client.id, level == Level::project ? " --project" : "");
}

// Gemini CLI has its switches outside the entry.
bool is_switched_off(const Place& place, Entry& entry) {
  if (place.client->id != "gemini") return false;
  const auto lists_rea = [](const Json& names) { return std::ranges::count(names.get_array(), Json("rea")) != 0; };
  const Json &excluded = entry.document().at({"mcp", "excluded"}), &allowed = entry.document().at({"mcp", "allowed"});
  if (excluded.is_array() && lists_rea(excluded)) return true;
  if (allowed.is_array() && !allowed.get_array().empty() && !lists_rea(allowed)) return true;
  const fs::path switches = place.client->user[0].folder / "mcp-server-enablement.json";
  return Document(switches, read_bytes(switches).value_or("")).at({"rea", "enabled"}) == false;
}

// Starting one of these may download a package, and rea is none.
bool is_package_runner(const fs::path& program) {
  static constexpr std::array<std::string_view, 8> runners{"npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "uvx", "pipx"};
  return std::ranges::count(runners, program.filename().native()) != 0;
}

// Why the command is not to be started, if it is not.
std::optional<Verdict> objection_to(const Launch& launch, Level level) {
  if (launch.words.empty()) return {{Status::fail, Finding::command_not_rea, "the entry named rea has no command"}};
  const std::string& command = launch.words[0];
  if (is_package_runner(command))
    return {{Status::fail, Finding::command_not_rea, "the entry named rea runs a package through " + command}};
  if (command.contains("${") || command.contains("{env:"))
    return {{Status::unknown, Finding::command_not_run, "the command has a variable that only the client can fill in"}};
  const std::optional<std::string> program = program_at(command);
  if (!program && (level == Level::user || command.starts_with('/'))) {
    // A whole command line may have been put there, with a secret in it.
    const size_t space = command.find(' ');
    return {{Status::fail, Finding::command_missing,
             "there is no program " + command.substr(0, space) + (space != std::string::npos ? " …" : "")}};
  }
  if (level == Level::user) return std::nullopt;
  if (!program || !is_same_file(*program, process::own_path()))
    return {{Status::unknown, Finding::command_not_run, "the command is not this rea, so it was not started"}};
  if (std::ranges::count(launch.words, "mcp") == 0)
    return {{Status::fail, Finding::command_failed, "the arguments lack mcp"}};
  return std::nullopt;
}

class RegistrationChecker {
 public:
  explicit RegistrationChecker(Examination& examination) : examination_(examination) {}

  // False if the file has no entry.
  bool check(const Place& place) {
    try {
      Entry entry(place, read_bytes(place.file).value_or(""));
      if (!entry.exists()) return false;
      if (const std::optional<std::string> refusal = why_client_refuses(place)) {
        add(place, place.file, {Status::fail, Finding::file_refused, *refusal, "Take that out."});
      } else if (entry.is_disabled() || is_switched_off(place, entry)) {
        add(place, place.file,
            {Status::fail, Finding::entry_disabled, "rea is turned off", "Turn it on in " + place.client->name + '.'});
      } else if (const std::optional<Verdict> objection = objection_to(entry.launch(), place.level)) {
        add(place, place.file, *objection);
      } else {
        // A project's file may come from anyone, and a variable or an argument is enough to run their code.
        check_server(place, place.level == Level::project ? own_launch(examination_.settings.home) : entry.launch());
      }
    } catch (const Error& error) {
      add(place, place.file,
          {Status::fail, Finding::file_unreadable, error.message(),
           std::string(text_of(error.to_json().at("remediation")))});
    }
    return true;
  }

 private:
  void check_server(const Place& place, const Launch& launch) {
    if (!tried_.contains(launch)) tried_[launch] = try_server(launch, examination_.patience);
    add(place, place.file, tried_[launch]);
    if (tried_[launch].status == Status::fail) return;
    examination_.registrations.push_back({place, launch});
    if (place.skills.empty()) return;
    for (const EmbeddedFile& file : skill_files()) {
      const fs::path path = place.skills / file.path;
      switch (skill_state(place.skills, file, examination_.record)) {
        case SkillState::missing:
          add(place, path, {Status::warn, Finding::skill_missing, "the skill is not installed"});
          break;
        case SkillState::stale:
          add(place, path, {Status::warn, Finding::skill_stale, "the skill is that of another version"});
          break;
        case SkillState::edited:
          add(place, path,
              {Status::warn, Finding::skill_edited, "the skill is not this version's, and may have been edited",
               "To get this version's, delete it. " + setup_remedy(*place.client, place.level)});
          break;
        case SkillState::current:
          break;
      }
    }
  }

  void add(const Place& place, const fs::path& path, Verdict verdict) {
    if (verdict.status != Status::ok && !verdict.remediation)
      verdict.remediation = setup_remedy(*place.client, place.level);
    examination_.checks.push_back({std::move(verdict), Area::registration, place.client->id, path});
  }

  Examination& examination_;
  std::map<Launch, Verdict> tried_;
};

// In the home folder, a project's file is the user's own.
std::vector<Place> distinct_places(const Client& client) {
  std::vector<Place> places = places_of(client, Level::user);
  for (const Place& place : places_of(client, Level::project)) {
    if (std::ranges::none_of(places, [&](const Place& other) { return is_same_file(other.file, place.file); }))
      places.push_back(place);
  }
  return places;
}

}  // namespace

void check_registrations(Examination& examination, std::span<const Client* const> named) {
  RegistrationChecker checker(examination);
  std::vector<const Client*> unregistered;
  for (const Client& client : clients()) {
    if (!named.empty() && std::ranges::count(named, &client) == 0) continue;
    bool has_entry = false;
    for (const Place& place : distinct_places(client)) has_entry |= checker.check(place);
    if (!has_entry && (!named.empty() || client.is_detected())) unregistered.push_back(&client);
  }
  // Whoever has set up one client may have left out the others on purpose.
  const Status status = named.empty() && !examination.registrations.empty() ? Status::absent : Status::fail;
  for (const Client* client : unregistered) {
    examination.checks.push_back(
        {{status, Finding::not_registered, "rea is not registered", setup_remedy(*client, Level::user)},
         Area::registration,
         client->id});
  }
  if (examination.checks.empty()) {
    examination.checks.push_back(
        {{Status::warn, Finding::not_registered, "no client was found", "Install one, and run: rea setup"},
         Area::registration,
         "clients"});
  }
}

}  // namespace rea::setup
