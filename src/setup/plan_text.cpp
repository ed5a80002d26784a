#include "setup/plan_text.h"

#include <fmt/core.h>

namespace rea::setup {
namespace {

std::string step_text(const Step& step) {
  std::string text =
      fmt::format("{:<8} {}", step.action == Action::none ? "ok" : name_of(step.action), shown(step.path));
  if (step.leads_to) text += " -> " + shown(*step.leads_to);
  if (!step.clients.empty()) text += " (" + names_of(clients_named(step.clients)) + ')';
  const auto add_line = [&](std::string_view line) { text += fmt::format("\n{:<8} {}", "", escaped(line)); };
  add_line(step.detail);
  if (step.remediation) add_line(*step.remediation);
  return text + '\n';
}

}  // namespace

std::string plan_text(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) text += step_text(step);
  for (const std::string& note : plan.notes) text += fmt::format("{:<8} {}\n", "note", escaped(note));
  return text;
}

std::string outcome_text(const Plan& plan, std::span<const Step> shown) {
  std::string text;
  std::optional<std::filesystem::path> backups;
  for (size_t index = 0; const Step& step : plan.steps) {
    if (step.action != shown[index++].action) text += step_text(step);
    if (step.backup) backups = std::filesystem::path(*step.backup).parent_path();
  }
  text += "Changed " + counted(std::ranges::count_if(plan.steps, &Step::writes), "file");
  if (plan.has_failure())
    text += fmt::format(", and failed on {}", std::ranges::count(plan.steps, Action::fail, &Step::action));
  if (backups) text += ". Backups are in " + setup::shown(*backups);
  return text + ".\n";
}

std::string names_of(std::span<const Client* const> clients) {
  std::string text;
  for (const Client* client : clients) {
    if (!text.empty()) text += client == clients.back() ? " and " : ", ";
    text += client->name;
  }
  return text;
}

}  // namespace rea::setup
