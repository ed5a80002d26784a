#pragma once

#include "process/recorder.h"
#include "session/launch.h"
#include "workspace/kept_files.h"

namespace rea {

struct CaptureOrders {
  Launch launch;
  std::vector<process::InputStep> steps;  // after the launch's own input
  bool terminal = false;
  bool follows_children = true;
};

// Runs a program under the recorder. What ends it early is a gap in the answer, and no error.
// With `kept`, the files that it wrote are copied there.
Answer<Capture> capture_run(const std::filesystem::path& program, const CaptureOrders& orders, KeptFiles* kept,
                            const Session& session, const Caller& caller);

}  // namespace rea
