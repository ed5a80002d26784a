#pragma once

#include "domain/provider.h"

namespace rea {

// The location is the folder that it is installed in.
Provider ghidra_provider(const EngineSetup& setup);
std::unique_ptr<Program> open_ghidra(const ProgramInput& input);

}  // namespace rea
