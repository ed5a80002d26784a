#pragma once

// An Engine over a ScriptConnection. `analyze` gives {"image_base": ADDRESS}. The other methods are those of Engine,
// with `entries` for `apply`.

#include "providers/bridge/engine.h"
#include "providers/bridge/script_connection.h"

namespace rea::bridge {

// Returns when the analysis is done.
std::unique_ptr<Engine> start_script_engine(Launch launch, const EngineSetup& setup, const Progress& progress);

}  // namespace rea::bridge
