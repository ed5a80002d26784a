#pragma once

#include "process/recorder.h"
#include "session/launch.h"

namespace rea {

struct CaptureOrders {
  Launch launch;
  std::vector<process::InputStep> script;  // after the launch's own input
  bool terminal = false;
  bool follows_children = true;
  bool keeps_files = false;
};

// Runs a program under the recorder. What ends it early is a gap in the answer, and no error.
Answer<Capture> capture_run(const std::filesystem::path& program, CaptureOrders orders, const Session& session,
                            const Caller& caller);

}  // namespace rea
