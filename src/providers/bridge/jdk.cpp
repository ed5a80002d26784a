#include "providers/bridge/jdk.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "process/host.h"

namespace rea::bridge {

namespace fs = std::filesystem;

std::string property(const fs::path& file, std::string_view key) {
  try {
    const std::string text = read_text_file(file);
    for (std::string_view line : split(text, '\n')) {
      if (!line.starts_with(std::string(key) + '=')) continue;
      line = trimmed(line.substr(key.size() + 1));
      return std::string(line.starts_with('"') ? line.substr(1, line.size() - 2) : line);
    }
  } catch (const Error&) {
    return "";
  }
  return "";
}

uint64_t major_of(std::string_view version) {
  return parse_unsigned(version.substr(0, version.find_first_not_of("0123456789")), 10).value_or(0);
}

Jdk::Jdk(const EngineSetup& setup) {
  std::error_code problem;
  const std::string_view given = text_of(member(setup.environment, "JAVA_HOME"));
  const auto compiler = process::find_program(
      "javac", given.empty() ? std::string(text_of(member(setup.environment, "PATH"))) : std::string(given) + "/bin");
  home = compiler ? fs::canonical(*compiler, problem).parent_path().parent_path() : fs::path(given);
}

std::optional<Fault> Jdk::fault(std::string_view engine, std::string_view id, uint64_t least) const {
  std::error_code problem;
  const uint64_t found = major_of(property(home / "release", "JAVA_VERSION"));
  const std::string remedy =
      fmt::format("Set JAVA_HOME, or java_home under [{}] in config.toml, to a full JDK {} or later.", id, least);
  if (home.empty() || !fs::exists(home / "bin/javac", problem))
    return Fault{home.empty() ? "PATH has no JDK" : home.string() + " is no full JDK", remedy};
  if (found < least)
    return Fault{fmt::format("{} is JDK {}, and {} needs {}", home.string(), found, engine, least), remedy};
  return std::nullopt;
}

std::vector<std::string> jvm_options(const fs::path& folder, const EngineSetup& setup) {
  // Java takes neither folder from the environment.
  const uint64_t heap = std::max<uint64_t>(setup.memory_bytes / 2, 256 << 20);
  return {"-Duser.home=" + folder.string(), "-Djava.io.tmpdir=" + folder.string(), "-XX:-UsePerfData", "-Xms64m",
          fmt::format("-Xmx{}m", heap >> 20)};
}

}  // namespace rea::bridge
