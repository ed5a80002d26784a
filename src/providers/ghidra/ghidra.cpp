#include "providers/ghidra/ghidra.h"

#include <fmt/core.h>

#include "native/load/load.h"
#include "providers/bridge/bridged_program.h"
#include "providers/bridge/jdk.h"
#include "providers/bridge/script_engine.h"
#include "providers/bridge/scripts.h"
#include "providers/ghidra/profiles.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

using bridge::Fault, bridge::major_of, bridge::property;

struct Install {
  explicit Install(const EngineSetup& setup)
      : folder(setup.location),
        properties(folder / "Ghidra/application.properties"),
        version(property(properties, "application.version")),
        jdk(setup) {}

  std::optional<Fault> fault() const {
    std::error_code problem;
    if (version.empty() || !fs::exists(launcher(), problem))
      return Fault{folder.string() + " holds no Ghidra",
                   "Set GHIDRA_INSTALL_DIR to the folder that has support/analyzeHeadless."};
    if (major_of(version) != 11 && major_of(version) != 12)
      return Fault{"this is Ghidra " + version, "Install Ghidra 11 or 12."};
    return jdk.fault("Ghidra " + version, "ghidra",
                     std::max<uint64_t>(major_of(property(properties, "application.java.min")), 17));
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
  bridge::Jdk jdk;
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
  // These options come last, and so outweigh the launcher's own.
  command.environment = {{"JAVA_HOME", install.jdk.home},
                         {"PATH", (install.jdk.home / "bin").string() + ":/usr/bin:/bin"},
                         {"_JAVA_OPTIONS", joined(bridge::jvm_options(home, setup), " ")},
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
  if (const auto fault = install.fault())
    std::tie(provider.unusable, provider.remedy) = std::tie(fault->problem, fault->remedy);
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
