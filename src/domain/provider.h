#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "domain/evidence.h"
#include "domain/program.h"

namespace rea {

// What the user has said of an engine that is another program.
struct EngineSetup {
  std::string location;     // its folder, its program or its URL
  JsonObject environment;   // the user's variables that it may need
  uint64_t startup_ms = 0;  // until its analysis is done
  uint64_t request_ms = 0;
  uint64_t memory_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(EngineSetup, (), (location, environment, startup_ms, request_ms, memory_bytes))

// The bytes outlive the Program that is opened on them.
struct ProgramInput {
  Bytes file;
  LoadOptions load;
  std::vector<Bytes> debug_files;
  std::optional<EngineSetup> setup;
  Progress progress = [](std::string_view) {};
};

// An engine of code.
struct Provider {
  ProviderIdentity identity;
  std::string build_digest;  // changes whenever its answers could
  std::vector<std::string> formats;
  std::optional<std::string> unusable;   // why, if it is configured and cannot run
  std::string remedy;                    // for that
  std::optional<EngineSetup> setup;      // none for rea's own
  std::vector<std::string> limitations;  // of every result
  bool is_live = false;                  // somebody else may change what it answers, so nothing is cached
};

}  // namespace rea
