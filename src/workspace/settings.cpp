#include "workspace/settings.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/address.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "process/host.h"
#include "workspace/host_programs.h"
#include "workspace/toml.h"

namespace rea {
namespace {

constexpr uint64_t mebibyte = 1 << 20;

uint64_t number_variable(const char* name, uint64_t usual, uint64_t least, uint64_t most = uint64_t{1} << 53) {
  const std::optional<std::string> text = environment_variable(name);
  if (!text) return usual;
  const std::optional<uint64_t> value = parse_unsigned(*text, 10);
  if (!value || *value < least || *value > most) {
    throw Error(ErrorCode::invalid_request,
                fmt::format("{} is {}, not a whole number from {} to {}", name, in_quotes(*text), least, most),
                "Correct the variable, or unset it.");
  }
  return *value;
}

// Each by its dotted name. All are strings.
std::map<std::string, std::string> read_settings(const std::filesystem::path& path) {
  static constexpr std::array known{"default_provider", "ghidra.install_dir", "ghidra.java_home", "hopper.launcher",
                                    "ida.mcp",          "jadx.install_dir",   "jadx.java_home"};
  std::map<std::string, std::string> settings;
  if (std::error_code problem; !std::filesystem::exists(path, problem)) return settings;
  const auto wrong = [&](const toml::source_region& where, std::string_view problem) {
    return Error(ErrorCode::invalid_request, fmt::format("{} line {}: {}", path.string(), where.begin.line, problem),
                 "Correct the file, or remove it.");
  };
  const auto add = [&](const std::string& name, const toml::node& value) {
    const auto is_its = [&](const HostProgram& program) { return name == fmt::format("programs.{}", program.id); };
    if (std::ranges::count(known, name) == 0 && std::ranges::none_of(host_programs(), is_its))
      throw wrong(value.source(), "there is no setting " + in_quotes(name));
    if (!value.is_string()) throw wrong(value.source(), name + " must be a string");
    settings[name] = trimmed(value.value_or(std::string()));
  };
  try {
    for (const toml::table config = toml::parse(read_text_file(path)); const auto& [key, value] : config) {
      if (const toml::table* table = value.as_table()) {
        for (const auto& [inner, setting] : *table) add(fmt::format("{}.{}", key.str(), inner.str()), setting);
      } else {
        add(std::string(key.str()), value);
      }
    }
  } catch (const toml::parse_error& error) {
    throw wrong(error.source(), error.description());
  }
  return settings;
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || trimmed(value).empty() ? std::nullopt : std::optional(std::string(trimmed(value)));
}

std::filesystem::path user_home() {
  if (const auto home = environment_variable("HOME")) return *home;
  const passwd* account = getpwuid(geteuid());
  return account != nullptr ? account->pw_dir : "/";
}

std::filesystem::path usual_workspace() { return user_path("~/.rea"); }

std::filesystem::path user_path(std::string_view text) {
  if (text.empty() || text.contains('\0'))
    throw Error(ErrorCode::invalid_request, "the path of a target or a file is empty, or holds a NUL character");
  return std::filesystem::absolute(text.starts_with("~/") ? user_home() / text.substr(2) : text);
}

Settings Settings::from_environment() {
  return {
      .home = user_path(environment_variable("REA_HOME").value_or(usual_workspace())),
      .environment_provider = environment_variable("REA_ANALYSIS_PROVIDER"),
      .jobs = process::usable_cores(),
      .max_memory_bytes = number_variable("REA_MAX_MEMORY_BYTES", process::usable_memory() / 2, 64 * mebibyte),
      .max_cache_bytes = number_variable("REA_MAX_CACHE_BYTES", 2048 * mebibyte, 0),
      .max_response_bytes = number_variable("REA_MCP_MAX_RESPONSE_BYTES", 10 * mebibyte, 2048),
      // A second is left for the answer itself.
      .mcp_call_time = std::chrono::milliseconds(number_variable("REA_MCP_CALL_TIMEOUT_MS", 44'000, 1, 86'400'000))};
}

Configuration Settings::configuration() const {
  std::map<std::string, std::string> saved = read_settings(home / "config.toml");
  const auto setting = [&](const char* name, const std::string& key) {
    return saved[key].empty() || environment_variable(name) ? environment_variable(name) : saved[key];
  };
  Configuration configuration;
  if (!saved["default_provider"].empty()) configuration.default_provider = saved["default_provider"];
  for (const HostProgram& program : host_programs()) {
    if (const std::string& path = saved[fmt::format("programs.{}", program.id)]; !path.empty())
      configuration.programs.emplace(program.id, path);
  }
  const auto add = [&](const std::string& id, const std::optional<std::string>& location,
                       const char* timeout_variable) {
    if (!location) return;
    constexpr uint64_t day = 86'400'000;
    // A bare word is a program on PATH.
    const bool is_path = !location->contains("://") && (location->contains('/') || id == "ghidra" || id == "jadx");
    EngineSetup& setup = configuration.engines[id] = {is_path ? user_path(*location).string() : *location,
                                                      {},
                                                      number_variable(timeout_variable, 600'000, 1, day),
                                                      number_variable("REA_ENGINE_REQUEST_TIMEOUT_MS", 120'000, 1, day),
                                                      max_memory_bytes};
    for (const char* name : {"PATH", "HOME", "JAVA_HOME", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR",
                             "QT_QPA_PLATFORM", "IDADIR", "IDAUSR"}) {
      if (const auto value = environment_variable(name)) setup.environment[name] = *value;
    }
    // JAVA_HOME is there for other programs too, so here the file comes first.
    if (!saved[id + ".java_home"].empty())
      setup.environment["JAVA_HOME"] = user_path(saved[id + ".java_home"]).string();
  };
  add("ghidra", setting("GHIDRA_INSTALL_DIR", "ghidra.install_dir"), "REA_GHIDRA_STARTUP_TIMEOUT_MS");
  add("hopper", setting("HOPPER_LAUNCHER_PATH", "hopper.launcher"), "REA_HOPPER_STARTUP_TIMEOUT_MS");
  add("ida", setting("REA_IDA_MCP", "ida.mcp"), "REA_IDA_STARTUP_TIMEOUT_MS");
  add("jadx", setting("JADX_INSTALL_DIR", "jadx.install_dir"), "REA_JADX_STARTUP_TIMEOUT_MS");
  return configuration;
}

std::optional<Unpacker> Settings::unpacker() {
  const std::string search_path = environment_variable("PATH").value_or("");
  const std::optional<std::string> named = environment_variable("REA_UNPACKER");
  if (named == "none") return std::nullopt;
  for (const std::string& name : named ? std::vector{*named} : std::vector<std::string>{"unblob", "binwalk"}) {
    if (const auto found = process::find_program(name.contains('/') ? user_path(name).native() : name, search_path))
      return Unpacker{*found, search_path, environment_variable("PYTHONUSERBASE").value_or(user_path("~/.local"))};
  }
  if (!named) return std::nullopt;
  throw Error(ErrorCode::provider_unavailable,
              fmt::format("REA_UNPACKER is {}, which is no program", in_quotes(*named)),
              "Set it to unblob, binwalk, the path of either, or none.");
}

void make_private_folder(const std::filesystem::path& folder) {
  if (std::error_code problem; std::filesystem::is_directory(folder, problem)) return;
  if (folder.has_relative_path()) make_private_folder(folder.parent_path());
  std::error_code problem;
  if (mkdir(folder.c_str(), S_IRWXU) == 0) return;
  const std::string cause = with_errno("cannot make the folder " + folder.string());
  if (!std::filesystem::is_directory(folder, problem)) throw Error(ErrorCode::workspace_unavailable, cause);
}

}  // namespace rea
