#pragma once

// An engine in which a script of ours serves one client on a Unix socket. Each line is a JSON object:
//
//   {"id": 1, "token": "...", "method": "listing", "entry": "0x1130"}
//   {"progress": "Decompiler Switch Analysis"}
//   {"id": 1, "result": ...}  or  {"id": 1, "error": "..."}
//
// `analyze` comes first, and gives {"image_base": ADDRESS} when the analysis is done. The other methods are those of
// Engine, with `entries` for `apply`. The script finds the socket's path and the token in `bridge.json`, in its own
// folder, and removes that file.

#include "domain/provider.h"
#include "process/owned_process.h"
#include "providers/bridge/engine.h"

namespace rea::bridge {

struct Launch {
  std::string name;  // for people
  process::Command command;
  process::PrivateFolder folder;  // with the target in it, and the scripts in `scripts`
  JsonObject analysis;            // more arguments of `analyze`
  Address image_base;             // where the engine must have put the target
  std::string timeout_variable;
};

// Returns when the analysis is done.
std::unique_ptr<Engine> start_script_engine(Launch launch, const EngineSetup& setup, const Progress& progress);

}  // namespace rea::bridge
