#include <fmt/core.h>

#include "process/stage.h"
#include "setup/doctor/examination.h"
#include "setup/doctor/trial_server.h"
#include "setup/user_files.h"
#include "workspace/host_programs.h"
#include "workspace/registry.h"

namespace rea::setup {
namespace {

// Why each provider is or is not usable in the server that a client starts. Null behind a wrapper that drops arguments.
Json providers_behind(const Registration& registration, std::chrono::seconds patience) {
  Launch launch = registration.launch;
  launch.words.emplace_back("--structured");
  TrialServer server(launch, patience, read_bytes(registration.workspace() / "config.toml").value_or(""));
  server.initialize();
  return member(member(server.call("binary_session", {}), "data"), "providers");
}

class EngineChecker {
 public:
  explicit EngineChecker(Examination& examination) : examination_(examination) {}

  void check() {
    try {
      check_here();
      for (const HostProgram& program : host_programs()) add(std::string(program.id), verdict_on(program));
      std::vector<Launch> tried;
      for (const Registration& registration : examination_.registrations) {
        if (std::ranges::count(tried, registration.launch) != 0) continue;
        tried.push_back(registration.launch);
        check_behind(registration);
      }
    } catch (const Error& error) {
      add("config.toml", {Status::fail, Finding::configuration_invalid, error.message(),
                          std::string(text_of(error.to_json().at("remediation")))});
    }
  }

 private:
  void check_here() {
    const Configuration configuration = examination_.settings.configuration();
    for (const Provider& provider : providers(configuration)) {
      const std::string& id = provider.identity.id;
      is_usable_[id] = !provider.unusable;
      if (provider.unusable) {
        add(id, {Status::fail, Finding::engine_broken, *provider.unusable, provider.remedy});
      } else {
        add(id, {.message = provider.setup ? provider.setup->location + ", not started" : "part of rea"});
      }
    }
    for (const auto& [id, how] : unconfigured_providers(configuration))
      add(id, {Status::absent, Finding::engine_absent, "optional, and not configured", "To use it, " + how + '.'});

    const auto& chosen = examination_.settings.environment_provider ? examination_.settings.environment_provider
                                                                    : configuration.default_provider;
    if (chosen && !is_usable_.contains(*chosen)) {
      add("default",
          {Status::fail, Finding::default_missing, fmt::format("the default provider {} is not configured", *chosen),
           "Configure it, or change default_provider in config.toml or REA_ANALYSIS_PROVIDER."});
    } else if (!chosen && !configuration.engines.empty()) {
      add("default", {Status::warn, Finding::default_missing, "a call that names no provider is ambiguous",
                      "Set default_provider in config.toml, or run: rea setup"});
    }
  }

  Verdict verdict_on(const HostProgram& program) const {
    std::optional<std::string> path;
    try {
      path = find_host_program(examination_.settings, program.id);
    } catch (const Error& error) {
      return {Status::fail, Finding::engine_broken, error.message(),
              std::string(text_of(error.to_json().at("remediation")))};
    }
    const auto absent = [&](std::string_view why) {
      return Verdict{Status::absent, Finding::engine_absent, fmt::format("optional, for {}: {}", program.used_by, why),
                     fmt::format("To use it: {}", program.how_to_install)};
    };
    if (!path) return absent("not found");
    if (program.id == "frida") return {Status::unknown, Finding::command_not_run, *path + ", if it has that package"};
    if (program.id != "bubblewrap") return {.message = *path + ", not started"};
    const process::Stage trial({.bubblewrap = path});
    if (!trial.no_sandbox()) return {.message = *path + " makes a sandbox"};
    return {Status::warn, Finding::engine_broken, *trial.no_sandbox() + ", so programs are run with no sandbox",
            "Let this user make user namespaces."};
  }

  // Clients pass on few variables, and an entry may have its own.
  void check_behind(const Registration& registration) {
    const std::string& client = registration.place.client->name;
    const Json found = providers_behind(registration, examination_.patience);
    if (!found.is_array()) return;
    std::map<std::string, bool> unseen = is_usable_;
    for (const Json& provider : found.get_array()) {
      const std::string id(text_of(member(provider, "id")));
      const bool is_reported = unseen.contains(id) && !unseen[id];
      unseen.erase(id);
      if (member(provider, "usable") == false && !is_reported)
        add(id, {Status::fail, Finding::engine_broken,
                 fmt::format("under {}: {}", client, text_of(member(provider, "reason"))),
                 "Clients pass on few variables, so put the settings in config.toml: rea setup"});
    }
    for (const auto& [id, is_usable] : unseen) {
      if (is_usable)
        add(id, {Status::warn, Finding::engine_hidden, "it is configured in this shell, and not under " + client,
                 "Run: rea setup"});
    }
  }

  void add(const std::string& subject, Verdict verdict) {
    examination_.checks.push_back({std::move(verdict), Area::engine, subject});
  }

  Examination& examination_;
  std::map<std::string, bool> is_usable_;  // each provider of this process
};

}  // namespace

void check_engines(Examination& examination) { EngineChecker(examination).check(); }

}  // namespace rea::setup
