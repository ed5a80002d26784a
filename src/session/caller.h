#pragma once

#include "base/cancellation.h"
#include "base/progress.h"

namespace rea {

// Whoever is waiting for a piece of work.
struct Caller {
  std::stop_token stop;
  Progress progress = [](std::string_view) {};

  void throw_if_cancelled() const { rea::throw_if_cancelled(stop); }
};

}  // namespace rea
