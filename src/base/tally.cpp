#include "base/tally.h"

#include <fmt/core.h>

namespace rea {

Tally::Tally(Progress progress, std::string stage, uint64_t total)
    : progress_(std::move(progress)), stage_(std::move(stage)), total_(total) {}

void Tally::add(uint64_t count) {
  constexpr std::chrono::milliseconds interval(200);
  const std::lock_guard lock(mutex_);
  done_ += count;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_told_ < interval) return;
  last_told_ = now;
  progress_(total_ == 0 ? fmt::format("{}: {}", stage_, done_) : fmt::format("{}: {} of {}", stage_, done_, total_));
}

}  // namespace rea
