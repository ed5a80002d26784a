#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workspace/settings.h"

namespace rea {

// The engines of code that this user has, sorted by id.
std::vector<Provider> providers(const Configuration& configuration);
// Those that could be had, with how to name each.
std::map<std::string, std::string> unconfigured_providers(const Configuration& configuration);
// Called only in a worker.
std::unique_ptr<Program> open_program(std::string_view provider, const ProgramInput& input);

// Who has named a provider, the strongest first.
struct ProviderChoice {
  std::optional<std::string> argument;
  std::optional<std::string> binding;
  std::optional<std::string> environment;  // this and the next count only for formats that it reads
  std::optional<std::string> configuration;
};

// Never gives one provider in place of another that was chosen and cannot serve.
const Provider& select_provider(std::span<const Provider> candidates, const ProviderChoice& choice,
                                const std::string& format);

}  // namespace rea
