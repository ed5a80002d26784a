#pragma once

#include "setup/step.h"
#include "workspace/settings.h"

namespace rea::setup {

// Adds the engines of this machine to config.toml. One that was found and cannot be used gets a note.
Task record_engines(const Settings& settings, std::vector<std::string>& notes);

}  // namespace rea::setup
