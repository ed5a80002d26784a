#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <span>
#include <string_view>

namespace rea::process {

using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline never = Deadline::max();

// False at the deadline, whether or not a source is ready: a peer that never stops writing must not outlast it.
bool poll_until(std::span<pollfd> sources, Deadline deadline);

// Nothing at the deadline, and zero at the end.
std::optional<size_t> receive_until(int socket, std::span<char> buffer, Deadline deadline);

enum class Sent : uint8_t { all, late, unwanted };
Sent send_until(int socket, std::string_view bytes, Deadline deadline);

}  // namespace rea::process
