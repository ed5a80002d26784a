#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "base/progress.h"

namespace rea {

// Counts the items of some work, and now and then tells of it as "STAGE: DONE of TOTAL". Threads may share it.
class Tally {
 public:
  // A total of zero is one that is not known.
  Tally(Progress progress, std::string stage, uint64_t total);

  void add(uint64_t count = 1);

 private:
  const Progress progress_;
  const std::string stage_;
  const uint64_t total_;
  std::mutex mutex_;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point last_told_ = std::chrono::steady_clock::now();
};

}  // namespace rea
