#pragma once

// Programs that rea drives and does not bring. Each is found by its variable, in config.toml, or on PATH.

#include <span>

#include "workspace/settings.h"

namespace rea {

struct HostProgram {
  std::string_view id;
  std::string_view variable;
  std::vector<std::string_view> names;  // on PATH, best first
  std::string_view used_by;
  std::string_view how_to_install;
};

std::span<const HostProgram> host_programs();

// Its absolute path. Nothing if there is none, or if the user chose "none". Throws if the user named one that is not
// there.
std::optional<std::string> find_host_program(const Settings& settings, std::string_view id);
// Throws `provider_unavailable`, and says how to install it.
std::string require_host_program(const Settings& settings, std::string_view id);

}  // namespace rea
