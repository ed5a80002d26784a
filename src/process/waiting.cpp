#include "process/waiting.h"

#include <sys/socket.h>

#include <cerrno>

namespace rea::process {

bool poll_until(std::span<pollfd> sources, Deadline deadline) {
  using namespace std::chrono;
  for (auto now = steady_clock::now(); now < deadline; now = steady_clock::now()) {
    const auto wait = std::min(ceil<milliseconds>(deadline - now), milliseconds(hours(1)));
    if (poll(sources.data(), sources.size(), static_cast<int>(wait.count())) > 0) return true;
  }
  return false;
}

std::optional<size_t> receive_until(int socket, std::span<char> buffer, Deadline deadline) {
  for (pollfd readable{socket, POLLIN, 0}; poll_until({&readable, 1}, deadline);) {
    if (const ssize_t count = recv(socket, buffer.data(), buffer.size(), 0); count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) return 0;
  }
  return std::nullopt;
}

Sent send_until(int socket, std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    pollfd writable{socket, POLLOUT, 0};
    if (!poll_until({&writable, 1}, deadline)) return Sent::late;
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN && errno != EINTR) return Sent::unwanted;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return Sent::all;
}

}  // namespace rea::process
