#include "setup/doctor/doctor.h"

#include <fmt/core.h>

#include "setup/doctor/examination.h"
#include "setup/user_files.h"

namespace rea::setup {

std::filesystem::path Registration::workspace() const {
  const auto named = launch.environment.find("REA_HOME");
  return named != launch.environment.end() && !named->second.empty() ? user_path(named->second) : usual_workspace();
}

Checks examine(const Settings& settings, std::span<const Client* const> named, std::chrono::seconds patience) {
  Examination examination{settings, patience};
  check_registrations(examination, named);
  check_installation(examination);
  check_restarts(examination);
  check_engines(examination);
  std::ranges::stable_sort(examination.checks, {}, &Check::area);
  return examination.checks;
}

bool is_healthy(const Checks& checks) { return std::ranges::count(checks, Status::fail, &Check::status) == 0; }

std::string checks_text(const Checks& checks) {
  static constexpr std::array headings{"Installation", "Clients", "Restarts", "Engines"};
  size_t width = 0;
  for (const Check& check : checks) width = std::max(width, check.subject.size());
  std::string text;
  const auto add_row = [&](std::string_view status, std::string_view subject, std::string_view words) {
    text += fmt::format("  {:<7}  {:<{}}  {}\n", status, subject, width, words);
  };
  std::optional<Area> area;
  for (const Check& check : checks) {
    if (std::exchange(area, check.area) != check.area)
      text += fmt::format("{}\n", headings.at(static_cast<size_t>(check.area)));
    const bool adds_path = check.path && !check.message.contains(*check.path);
    add_row(name_of(check.status), check.subject,
            (adds_path ? shown(*check.path) + ": " : "") + escaped(check.message));
    if (check.remediation) add_row("", "", escaped(*check.remediation));
  }
  const auto count = [&](Status status) { return std::ranges::count(checks, status, &Check::status); };
  return text +
         fmt::format("\n{}, {}.\n", counted(count(Status::fail), "failure"), counted(count(Status::warn), "warning"));
}

}  // namespace rea::setup
