#pragma once

#include "domain/provider.h"

namespace rea {

// The location is its launcher.
Provider hopper_provider(const EngineSetup& setup);
std::unique_ptr<Program> open_hopper(const ProgramInput& input);

}  // namespace rea
