#pragma once

#include <string>

#include "domain/replay.h"

namespace rea::replay {

// How a run ended. A model throws one to end the run that called it.
struct Stop {
  enum class Cause : uint8_t { other, read, write, fetch, instruction, assumption };

  RunStatus status = RunStatus::returned;
  std::string reason;  // empty for a bad access, which is described only when it is shown
  Cause cause = Cause::other;
  uint64_t address = 0;  // of a bad access, or of an instruction that is lacking

  static Stop at(Cause access, uint64_t address) { return {RunStatus::faulted, {}, access, address}; }
  bool is_normal() const { return status == RunStatus::returned || status == RunStatus::exited; }
};

}  // namespace rea::replay
