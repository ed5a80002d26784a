#pragma once

#include "domain/replay.h"
#include "replay/subject.h"

namespace rea::replay {

// No one call runs for longer.
inline constexpr std::chrono::seconds longest_task{120};

Answer<Emulation> emulate(const Subject& subject, const EmulationRequest& request);
Answer<Verification> verify(const Subject& subject, const VerificationRequest& request);

}  // namespace rea::replay
