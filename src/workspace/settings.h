#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "domain/provider.h"
#include "domain/unpacker.h"

namespace rea {

struct Configuration {
  std::optional<std::string> default_provider;
  std::map<std::string, EngineSetup> engines;                // those that the user has named, by id
  std::map<std::string, std::string, std::less<>> programs;  // likewise
};

// From the environment and REA_HOME/config.toml. docs/configuration.md lists them.
struct Settings {
  std::filesystem::path home;
  std::optional<std::string> environment_provider;
  std::optional<std::filesystem::path> snapshot;
  unsigned jobs = 1;
  uint64_t max_memory_bytes = 0;
  uint64_t max_cache_bytes = 0;
  uint64_t max_response_bytes = 0;
  std::chrono::milliseconds mcp_call_time{};

  // Touches no file. Throws `invalid_request`, naming the variable that is wrong.
  static Settings from_environment();

  // Read at each call, so that an edit needs no restart of the server.
  Configuration configuration() const;
  static std::optional<Unpacker> unpacker();
};

// Trimmed. Nothing if it is unset or blank.
std::optional<std::string> environment_variable(const char* name);
std::filesystem::path user_home();
// Where REA_HOME is not set.
std::filesystem::path usual_workspace();
// Absolute. No shell stands between a model and the server to expand ~.
std::filesystem::path user_path(std::string_view text);
// Makes the folder, and any above it, for this user alone. Throws `workspace_unavailable`.
void make_private_folder(const std::filesystem::path& folder);

}  // namespace rea
