#pragma once

#include "domain/replay.h"
#include "replay/subject.h"

namespace rea::replay {

// For an ifunc it is the one that is chosen, and `limitations` then says so.
const CodeIndex::Function& function_to_run(const Subject& subject, std::string_view name,
                                           std::vector<std::string>& limitations);

Answer<Emulation> emulate(const Subject& subject, const EmulationRequest& request);
Answer<Verification> verify(const Subject& subject, const VerificationRequest& request);

}  // namespace rea::replay
