#include "workspace/settings.h"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <cstdlib>

#include "base/address.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "process/host.h"

namespace rea {
namespace {

constexpr uint64_t mebibyte = 1 << 20;

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || trimmed(value).empty() ? std::nullopt : std::optional(std::string(trimmed(value)));
}

uint64_t number_variable(const char* name, uint64_t usual, uint64_t least, uint64_t most = uint64_t{1} << 53) {
  const std::optional<std::string> text = variable(name);
  if (!text) return usual;
  const std::optional<uint64_t> value = parse_unsigned(*text, 10);
  if (!value || *value < least || *value > most) {
    throw Error(ErrorCode::invalid_request,
                fmt::format("{} is {}, not a whole number from {} to {}", name, in_quotes(*text), least, most),
                "Correct the variable, or unset it.");
  }
  return *value;
}

}  // namespace

std::filesystem::path user_home() {
  if (const auto home = variable("HOME")) return *home;
  const passwd* account = getpwuid(geteuid());
  return account != nullptr ? account->pw_dir : "/";
}

std::filesystem::path user_path(std::string_view text) {
  if (text.empty() || text.contains('\0'))
    throw Error(ErrorCode::invalid_request, "the path of a target or a file is empty, or holds a NUL character");
  return std::filesystem::absolute(text.starts_with("~/") ? user_home() / text.substr(2) : text);
}

Settings Settings::from_environment() {
  return {
      .home = user_path(variable("REA_HOME").value_or("~/.rea")),
      .environment_provider = variable("REA_ANALYSIS_PROVIDER"),
      .jobs = process::usable_cores(),
      .max_memory_bytes = number_variable("REA_MAX_MEMORY_BYTES", process::usable_memory() / 2, 64 * mebibyte),
      .max_cache_bytes = number_variable("REA_MAX_CACHE_BYTES", 2048 * mebibyte, 0),
      .max_response_bytes = number_variable("REA_MCP_MAX_RESPONSE_BYTES", 10 * mebibyte, 2048),
      // A second is left for the answer itself.
      .mcp_call_time = std::chrono::milliseconds(number_variable("REA_MCP_CALL_TIMEOUT_MS", 44'000, 1, 86'400'000))};
}

std::optional<std::string> Settings::configured_provider() const {
  const std::filesystem::path path = home / "config.toml";
  if (std::error_code problem; !std::filesystem::exists(path, problem)) return std::nullopt;
  const auto wrong = [&](const toml::source_region& where, std::string_view problem) {
    return Error(ErrorCode::invalid_request, fmt::format("{} line {}: {}", path.string(), where.begin.line, problem),
                 "Correct the file, or remove it.");
  };
  try {
    const toml::table config = toml::parse(read_text_file(path));
    for (const auto& [key, value] : config) {
      if (key != "default_provider") throw wrong(key.source(), "there is no setting " + in_quotes(key.str()));
      if (!value.is_string()) throw wrong(value.source(), "default_provider must be a string");
    }
    const std::string provider = config["default_provider"].value_or("");
    return provider.empty() ? std::nullopt : std::optional(provider);
  } catch (const toml::parse_error& error) {
    throw wrong(error.source(), error.description());
  }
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
