#pragma once

// Presents an Engine as a Program. rea reads the headers, the symbol tables and the bytes itself, so that these need
// no engine to be started, and all that is said of code is the engine's.

#include "domain/provider.h"
#include "native/load/image.h"
#include "providers/bridge/engine.h"

namespace rea::bridge {

struct Bridge {
  std::string name;  // for people
  bool takes_annotations = false;
  // Called when an engine is first needed, and again after one has failed. The image outlives the engine.
  std::function<std::unique_ptr<Engine>(const native::Image& image)> start;
};

// For Provider::limitations, of an engine that our side has met only as a simulation.
inline std::string never_run(const std::string& engine) {
  return std::string(never_run_prefix) + engine + " was run in testing this bridge, only a simulation";
}

// Its location is a path, or a name on PATH.
std::optional<std::string> find_engine(const EngineSetup& setup);

std::unique_ptr<Program> open_bridged(const ProgramInput& input, Bridge bridge);

}  // namespace rea::bridge
