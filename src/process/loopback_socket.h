#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/descriptor.h"
#include "process/waiting.h"

namespace rea::process {

// A TCP client that can reach no other machine.
class LoopbackSocket {
 public:
  // `localhost`, 127.x.x.x or [::1]. No name is ever looked up.
  static bool is_loopback(std::string_view host);
  // Nothing if the connection is refused, or at the deadline.
  static std::optional<LoopbackSocket> connect(std::string_view host, uint16_t port, Deadline deadline);

  Sent write(std::string_view bytes, Deadline deadline) { return send_until(socket_.get(), bytes, deadline); }
  // Nothing at the deadline, and zero at the end.
  std::optional<size_t> read(std::span<char> buffer, Deadline deadline);

 private:
  explicit LoopbackSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace rea::process
