#pragma once

// The built-in Dalvik program, with JADX's Java source as its pseudocode.

#include "domain/provider.h"

namespace rea {

Provider jadx_provider(const EngineSetup& setup);
std::unique_ptr<Program> open_jadx(const ProgramInput& input);

}  // namespace rea
