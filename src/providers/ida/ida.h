#pragma once

#include "domain/provider.h"

namespace rea {

// The location is the URL at which a GUI serves ida-pro-mcp, or the program idalib-mcp.
Provider ida_provider(const EngineSetup& setup);
std::unique_ptr<Program> open_ida(const ProgramInput& input);

}  // namespace rea
