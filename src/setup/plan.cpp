#include "setup/plan.h"

#include "base/error.h"
#include "setup/engines.h"
#include "setup/registration.h"
#include "setup/skill.h"
#include "setup/strictness.h"

namespace rea::setup {

Plan Plan::to_install(const Settings& settings, std::span<const Client* const> chosen, Level level,
                      const std::optional<std::string>& allow) {
  Plan plan(settings);
  Launch launch = own_launch(settings.home);
  if (allow) launch.words.insert(launch.words.end(), {"--allow", *allow});
  if (const std::string paths = launch.words[0] + ' ' + settings.home.string(); valid_utf8(paths) != paths)
    throw Error(ErrorCode::invalid_request, "clients read only UTF-8, and one of these paths is not: " + paths,
                "Move rea or REA_HOME.");
  if (chosen.empty()) plan.notes.emplace_back("No client was found. Name one with --client.");
  std::vector<Place> places;
  for (const Client* client : chosen) {
    if (client->locations(level).empty())
      plan.notes.push_back(client->name + " has no file for a project. Set it up without --project.");
    for (const Place& place : places_to_register(*client, level)) {
      plan.add({register_server(place, launch)});
      if (plan.steps.back().action == Action::fail) continue;
      places.push_back(place);
      if (const auto refusal = why_client_refuses(place)) plan.notes.push_back(*refusal + ". Take that out.");
    }
  }
  plan.add(install_skill(places));
  plan.add({record_engines(settings, plan.notes)});
  return plan;
}

Plan Plan::to_uninstall(const Settings& settings, std::span<const Client* const> chosen, Level level) {
  Plan plan(settings);
  std::vector<Place> leaving, staying;
  for (const Client& client : clients()) {
    const bool is_chosen = std::ranges::count(chosen, &client) != 0;
    for (const Place& place : places_of(client, level)) {
      if (is_chosen) {
        plan.add({unregister_server(place)});
        leaving.push_back(place);
      }
      if ((!is_chosen || plan.steps.back().action == Action::fail) && is_registered(place, plan.record_))
        staying.push_back(place);
    }
    // In the home folder, a project's skills are the user's too.
    for (const Place& place : places_of(client, level == Level::user ? Level::project : Level::user)) {
      const bool is_same_entry = is_chosen && std::ranges::count(leaving, place.file, &Place::file) != 0;
      if (!is_same_entry && is_registered(place, plan.record_)) staying.push_back(place);
    }
  }
  plan.add(remove_skill(leaving, staying));
  // Most of the files that could hold something do not.
  std::erase_if(plan.steps, [](const Step& step) { return step.action == Action::none; });
  return plan;
}

void Plan::add(const std::vector<Task>& tasks) {
  for (const Task& task : tasks) steps.push_back(preview(task, record_));
}

void Plan::carry_out() {
  if (!writes()) return;
  const Descriptor lock = Record::lock(workspace_);
  record_ = Record(workspace_);
  for (Step& step : steps) step = setup::carry_out(step, record_);
}

bool Plan::writes() const { return std::ranges::any_of(steps, &Step::writes); }

bool Plan::has_failure() const { return std::ranges::count(steps, Action::fail, &Step::action) != 0; }

std::vector<const Client*> Plan::clients_to_restart() const {
  std::vector<std::string> ids;
  for (const Step& step : steps) {
    if (step.kind == FileKind::server && step.writes()) ids.push_back(step.clients[0]);
  }
  return clients_named(ids);
}

std::vector<const Client*> registered_clients(const Settings& settings, Level level) {
  const Record record(settings.home);
  std::vector<const Client*> found = all_clients();
  std::erase_if(found, [&](const Client* client) {
    return std::ranges::none_of(places_of(*client, level),
                                [&](const Place& place) { return is_registered(place, record); });
  });
  return found;
}

}  // namespace rea::setup
