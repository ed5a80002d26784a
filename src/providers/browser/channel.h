#pragma once

#include <optional>
#include <string>

#include "process/waiting.h"

namespace rea::browser {

using process::Deadline;
using Clock = std::chrono::steady_clock;

// Carries whole messages of the DevTools protocol. Both ways throw `provider_unavailable` once the other end is gone.
class Channel {
 public:
  static constexpr size_t longest_message = 64 << 20;

  virtual ~Channel() = default;

  virtual void send(std::string_view message, Deadline deadline) = 0;
  // Nothing at the deadline. A message that is too long is skipped, and given as an empty one.
  virtual std::optional<std::string> receive(Deadline deadline) = 0;
};

}  // namespace rea::browser
