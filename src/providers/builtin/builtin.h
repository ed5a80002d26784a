#pragma once

#include "domain/provider.h"

namespace rea {

// All of rea's own analysers.
Provider builtin_provider();
std::unique_ptr<Program> open_builtin(const ProgramInput& input);

}  // namespace rea
