#include "workspace/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/reflect.h"
#include "providers/builtin/builtin.h"
#include "providers/ghidra/ghidra.h"
#include "providers/hopper/hopper.h"
#include "providers/ida/ida.h"
#include "providers/jadx/jadx.h"

namespace rea {
namespace {

struct Bridged {
  std::string id;
  Provider (*describe)(const EngineSetup&);
  std::unique_ptr<Program> (*open)(const ProgramInput&);
  std::string how_to_name;
};

const std::array<Bridged, 4> bridged{{
    {"ghidra", ghidra_provider, open_ghidra, "set GHIDRA_INSTALL_DIR, or install_dir under [ghidra] in config.toml"},
    {"hopper", hopper_provider, open_hopper, "set HOPPER_LAUNCHER_PATH, or launcher under [hopper] in config.toml"},
    {"ida", ida_provider, open_ida, "set REA_IDA_MCP, or mcp under [ida] in config.toml"},
    {"jadx", jadx_provider, open_jadx, "set JADX_INSTALL_DIR, or install_dir under [jadx] in config.toml"},
}};

bool reads(const Provider& provider, const std::string& format) {
  return std::ranges::count(provider.formats, format) != 0;
}

const Provider& named(std::span<const Provider> candidates, const std::string& id, std::string_view source) {
  std::vector<std::string> ids;
  for (const Provider& provider : candidates) {
    if (provider.identity.id == id) return provider;
    ids.push_back(provider.identity.id);
  }
  const auto* const absent = std::ranges::find(bridged, id, &Bridged::id);
  throw Error(
      ErrorCode::provider_unavailable, fmt::format("{} names {}, which is no provider here", source, in_quotes(id)),
      absent != bridged.end() ? "To use it, " + absent->how_to_name + '.' : "Name one of the candidates, or none.")
      .with("candidate_ids", to_json(ids));
}

const Provider& usable(std::span<const Provider> candidates, const std::string& id, std::string_view source,
                       const std::string& format) {
  const Provider& provider = named(candidates, id, source);

  if (!reads(provider, format)) {
    throw Error(ErrorCode::capability_unavailable, fmt::format("{} does not read {} files", id, format),
                "Name another provider; binary_session lists them.");
  }
  if (provider.unusable)
    throw Error(ErrorCode::provider_unavailable, fmt::format("{}: {}", id, *provider.unusable), provider.remedy);
  return provider;
}

}  // namespace

std::vector<Provider> providers(const Configuration& configuration) {
  std::vector<Provider> all{builtin_provider()};
  for (const Bridged& engine : bridged) {
    if (const auto setup = configuration.engines.find(engine.id); setup != configuration.engines.end())
      all.push_back(engine.describe(setup->second));
  }
  return all;
}

std::map<std::string, std::string> unconfigured_providers(const Configuration& configuration) {
  std::map<std::string, std::string> absent;
  for (const Bridged& engine : bridged) {
    if (!configuration.engines.contains(engine.id)) absent[engine.id] = engine.how_to_name;
  }
  return absent;
}

std::unique_ptr<Program> open_program(std::string_view provider, const ProgramInput& input) {
  const auto* const engine = std::ranges::find(bridged, provider, &Bridged::id);
  return engine != bridged.end() ? engine->open(input) : open_builtin(input);
}

const Provider& select_provider(std::span<const Provider> candidates, const ProviderChoice& choice,
                                const std::string& format) {
  if (choice.argument) return usable(candidates, *choice.argument, "provider", format);
  if (choice.binding) return usable(candidates, *choice.binding, "the binding", format);
  for (const auto& [id, source] : {std::pair(choice.environment, "REA_ANALYSIS_PROVIDER"),
                                   std::pair(choice.configuration, "default_provider in config.toml")}) {
    if (id && reads(named(candidates, *id, source), format)) return usable(candidates, *id, source, format);
  }

  std::vector<std::string> capable;
  for (const Provider& provider : candidates) {
    if (reads(provider, format)) capable.push_back(provider.identity.id);
  }
  if (capable.empty()) throw Error(ErrorCode::unsupported_target, fmt::format("no provider reads {} files", format));
  if (capable.size() == 1) return usable(candidates, capable[0], "selection", format);
  std::ranges::sort(capable);
  throw Error(ErrorCode::ambiguous, fmt::format("several providers read {} files", format),
              "Name one with provider, or bind one with open_binary.")
      .with("candidate_ids", to_json(capable));
}

}  // namespace rea
