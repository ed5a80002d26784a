#pragma once

// What the tools that run a program share: its arguments, its stage, and the record of where it ran.

#include "process/stage.h"
#include "session/session.h"

namespace rea {

using TextMap = std::map<std::string, std::string>;

struct Launch {
  std::vector<std::string> arguments;
  std::string input;
  TextMap environment;
  TextMap files;  // name in the working folder, and the file or folder that is copied there
  bool network = false;
  std::vector<std::string> writable;
  uint64_t timeout_ms = 10'000;

  void declare(Parameters& parameters);

  // The file to run. Throws for a member of a container, or for one that may not be executed.
  static std::filesystem::path program(const TargetPath& target);
  // With `files` in place.
  process::Stage stage(const Session& session, const Caller& caller) const;
};

// Says that it was seen in a run on this machine, under this isolation.
void declare_run(Grounds& grounds, std::string isolation);
// Likewise, with what the stage did not keep the program from.
void declare_run(Grounds& grounds, const process::Stage& stage);

// For what a tool outside rea observed. `request` gives the operation and the parameters, with no path to the target.
Question runtime_question(const Request& request, ProviderIdentity provider, std::optional<Subject> subject);

}  // namespace rea
