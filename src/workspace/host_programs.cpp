#include "workspace/host_programs.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "process/host.h"

namespace rea {
namespace {

const HostProgram& program_named(std::string_view id) {
  const auto found = std::ranges::find(host_programs(), id, &HostProgram::id);
  if (found == host_programs().end()) throw Error(ErrorCode::internal_error, "no host program " + in_quotes(id));
  return *found;
}

std::optional<std::string> choice_of(const Settings& settings, const HostProgram& program) {
  if (auto named = environment_variable(std::string(program.variable).c_str())) return named;
  const Configuration configuration = settings.configuration();
  const auto saved = configuration.programs.find(program.id);
  return saved != configuration.programs.end() ? std::optional(saved->second) : std::nullopt;
}

}  // namespace

std::span<const HostProgram> host_programs() {
  static const std::vector<HostProgram> all{
      {"adb", "REA_ADB", {"adb"}, "inspect_device and control_device", "apt install adb"},
      {"bubblewrap", "REA_BUBBLEWRAP", {"bwrap"}, "the sandbox of programs that are run", "apt install bubblewrap"},
      {"chromium",
       "REA_CHROMIUM",
       {"chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "microsoft-edge"},
       "observe_browser",
       "apt install chromium"},
      {"frida", "REA_FRIDA_PYTHON", {"python3"}, "instrument_with_frida", "pip install frida"},
      {"lldb",
       "REA_LLDB",
       {"lldb-19", "lldb", "lldb-21", "lldb-20", "lldb-18"},
       "trace_runtime_calls",
       "apt install lldb-19"},
      {"tshark", "REA_TSHARK", {"tshark"}, "inspect_network_capture", "apt install tshark"}};
  return all;
}

std::optional<std::string> find_host_program(const Settings& settings, std::string_view id) {
  const HostProgram& program = program_named(id);
  const std::string search_path = environment_variable("PATH").value_or(process::usual_search_path);
  const std::optional<std::string> choice = choice_of(settings, program);
  if (choice == "none") return std::nullopt;
  if (choice) {
    const std::string name = choice->contains('/') ? user_path(*choice).string() : *choice;
    if (auto found = process::find_program(name, search_path)) return found;
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("{} is set to {}, which is no program", id, in_quotes(*choice)),
                fmt::format("Correct {}, or programs.{} in config.toml.", program.variable, id));
  }
  for (const std::string_view name : program.names) {
    if (auto found = process::find_program(std::string(name), search_path)) return found;
  }
  return std::nullopt;
}

std::string require_host_program(const Settings& settings, std::string_view id) {
  if (auto found = find_host_program(settings, id)) return std::move(*found);
  const HostProgram& program = program_named(id);
  throw Error(
      ErrorCode::provider_unavailable, fmt::format("{} is not installed, or is turned off", id),
      fmt::format("Have the user install it ({}), or name it in {}.", program.how_to_install, program.variable));
}

}  // namespace rea
