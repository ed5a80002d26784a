#include "providers/ghidra/ghidra.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "native/load/load.h"
#include "process/host.h"
#include "providers/bridge/bridged_program.h"
#include "providers/bridge/script_engine.h"
#include "providers/bridge/scripts.h"
#include "providers/ghidra/profiles.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

// From a file of KEY=VALUE lines. Empty if either is missing.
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

struct Install {
  explicit Install(const EngineSetup& setup)
      : folder(setup.location),
        properties(folder / "Ghidra/application.properties"),
        version(property(properties, "application.version")) {
    std::error_code problem;
    const std::string_view given = text_of(member(setup.environment, "JAVA_HOME"));
    const auto compiler = process::find_program(
        "javac", given.empty() ? std::string(text_of(member(setup.environment, "PATH"))) : std::string(given) + "/bin");
    jdk = compiler ? fs::canonical(*compiler, problem).parent_path().parent_path() : fs::path(given);
  }

  // With its remedy.
  std::optional<std::pair<std::string, std::string>> fault() const {
    std::error_code problem;
    if (version.empty() || !fs::exists(launcher(), problem))
      return std::pair(folder.string() + " holds no Ghidra",
                       "Set GHIDRA_INSTALL_DIR to the folder that has support/analyzeHeadless.");
    if (major_of(version) != 11 && major_of(version) != 12)
      return std::pair("this is Ghidra " + version, "Install Ghidra 11 or 12.");
    const uint64_t least = std::max<uint64_t>(major_of(property(properties, "application.java.min")), 17),
                   found = major_of(property(jdk / "release", "JAVA_VERSION"));
    const std::string remedy =
        fmt::format("Set JAVA_HOME, or java_home under [ghidra] in config.toml, to a full JDK {} or later.", least);
    if (jdk.empty() || !fs::exists(jdk / "bin/javac", problem))
      return std::pair(jdk.empty() ? "PATH has no JDK" : jdk.string() + " is no full JDK", remedy);
    if (found < least)
      return std::pair(fmt::format("{} is JDK {}, and Ghidra {} needs {}", jdk.string(), found, version, least),
                       remedy);
    return std::nullopt;
  }

  // All that its answers depend on.
  std::string description() const {
    std::vector<std::string> parts;
    std::error_code problem;
    for (const char* kind : {"Extensions", "Features", "Processors"}) {
      for (fs::directory_iterator entry(folder / "Ghidra" / kind, problem), end; !problem && entry != end;
           entry.increment(problem))
        parts.push_back(entry->path().filename());
    }
    std::ranges::sort(parts);
    return fmt::format("{} {} {}", version, property(properties, "application.revision.ghidra"), joined(parts, " "));
  }

  fs::path launcher() const { return folder / "support/analyzeHeadless"; }

  fs::path folder, properties;
  std::string version;
  fs::path jdk;
};

bridge::Launch launch_for(const native::Image& image, const ghidra::Profile& profile, const EngineSetup& setup) {
  process::PrivateFolder folder;
  const std::string home = folder.path();
  const Install install(setup);
  bridge::write_scripts("ghidra", folder.path() / "scripts");
  process::Command command{{install.launcher(), home, "project", "-import", bridge::copy_target(image.file, folder)}};
  command.words.insert(command.words.end(), profile.arguments.begin(), profile.arguments.end());
  // The script runs the analysis, so that it can tell how that is going.
  command.words.insert(command.words.end(),
                       {"-noanalysis", "-readOnly", "-scriptPath", home + "/scripts", "-postScript", "ReaBridge.java"});
  // Java takes neither folder from the environment. These options come last, and so outweigh the launcher's own.
  const uint64_t heap = std::max<uint64_t>(setup.memory_bytes / 2, 256 << 20);
  command.environment = {
      {"JAVA_HOME", install.jdk},
      {"PATH", (install.jdk / "bin").string() + ":/usr/bin:/bin"},
      {"_JAVA_OPTIONS",
       fmt::format("-Duser.home={0} -Djava.io.tmpdir={0} -XX:-UsePerfData -Xms64m -Xmx{1}m", home, heap >> 20)},
      {"XDG_CONFIG_HOME", home},
      {"XDG_CACHE_HOME", home}};
  return {
      "Ghidra",           std::move(command),
      std::move(folder),  {{"entry_points", to_json(profile.entry_points)}, {"soft_floats", profile.has_soft_floats}},
      profile.image_base, "REA_GHIDRA_STARTUP_TIMEOUT_MS"};
}

}  // namespace

Provider ghidra_provider(const EngineSetup& setup) {
  const Install install(setup);
  Provider provider{.identity = {"ghidra", "Ghidra", install.version.empty() ? "unknown" : install.version},
                    .build_digest = bridge::build_digest_of("ghidra", install.description()),
                    .formats = {"elf", "pe", "mach-o", "dos", "raw"},
                    .setup = setup};
  if (const auto fault = install.fault()) std::tie(provider.unusable, provider.remedy) = *fault;
  return provider;
}

std::unique_ptr<Program> open_ghidra(const ProgramInput& input) {
  const native::Image image = native::load_image(input.file, input.load);
  const ghidra::Profile profile = ghidra::profile_for(image, native::read_overview(image), input.load);
  return bridge::open_bridged(input, {"Ghidra", true, [input, profile](const native::Image& loaded) {
                                        return bridge::start_script_engine(launch_for(loaded, profile, *input.setup),
                                                                           *input.setup, input.progress);
                                      }});
}

}  // namespace rea
