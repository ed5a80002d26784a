#include <fmt/core.h>

#include <set>

#include "process/host.h"
#include "process/running.h"
#include "setup/doctor/examination.h"
#include "setup/registration.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;
using process::Running;
using Time = std::chrono::system_clock::time_point;

bool is_process_of(const Running& process, const Client& client) {
  const auto is_its_program = [&](const fs::path& path) {
    return std::ranges::count(client.programs, path.stem().native()) != 0;
  };
  if (is_its_program(process.executable) || is_its_program(process.words[0])) return true;
  if (const fs::path runtime = process.executable.stem(); runtime != "node" && runtime != "bun") return false;
  const auto script = std::find_if(process.words.begin() + 1, process.words.end(),
                                   [](const std::string& word) { return !word.starts_with('-'); });
  return script != process.words.end() && is_its_program(*script);
}

// "process 7", or "processes 7, 9" of those that meet the condition. Empty if none does.
std::string listed(std::span<const Running> processes, auto condition) {
  std::vector<std::string> ids;
  for (const Running& process : processes) {
    if (condition(process)) ids.push_back(std::to_string(process.id));
  }
  return ids.empty() ? "" : (ids.size() == 1 ? "process " : "processes ") + joined(ids, ", ");
}

Verdict client_verdict(const Place& place, const Record& record, std::span<const Running> processes) {
  const Client& client = *place.client;
  const auto started_before = [&](Time time) {
    return listed(processes,
                  [&](const Running& process) { return is_process_of(process, client) && process.started < time; });
  };
  if (started_before(Time::max()).empty()) return {Status::ok, Finding::no_restart_needed, "it is not seen running"};
  if (const std::optional<Receipt> receipt = receipt_for(place, record)) {
    if (const std::string older = started_before(Time(std::chrono::milliseconds(receipt->time_ms))); !older.empty())
      return {Status::warn, Finding::client_outdated, fmt::format("it started before rea was registered ({})", older),
              "Restart " + client.name + '.'};
  } else if (std::error_code problem;
             !started_before(std::chrono::file_clock::to_sys(fs::last_write_time(place.file, problem))).empty()) {
    return {Status::unknown, Finding::restart_unknown,
            "the file changed since it started, and setup has no record of it",
            "If rea's tools are missing, restart " + client.name + '.'};
  }
  return {Status::ok, Finding::no_restart_needed, "it started after rea was registered"};
}

Verdict server_verdict(const Examination& examination, std::span<const Running> processes) {
  std::set<fs::path> programs{process::own_path()};
  for (const Registration& registration : examination.registrations)
    programs.insert(resolved(program_at(registration.launch.words[0]).value_or("")));
  const std::string outdated = listed(processes, [&](const Running& process) {
    return process.is_replaced && programs.contains(process.executable) &&
           std::ranges::count(process.words, "mcp") != 0;
  });
  if (outdated.empty()) return {Status::ok, Finding::no_restart_needed, "no server runs a build that was replaced"};
  return {Status::warn, Finding::server_outdated, fmt::format("a build that was replaced still runs ({})", outdated),
          "Restart the client that started it."};
}

}  // namespace

void check_restarts(Examination& examination) {
  const std::vector<Running> processes = process::running_processes();
  for (const Registration& registration : examination.registrations) {
    const Place& place = registration.place;
    examination.checks.push_back(
        {client_verdict(place, examination.record, processes), Area::restart, place.client->id});
  }
  examination.checks.push_back({server_verdict(examination, processes), Area::restart, "rea"});
}

}  // namespace rea::setup
