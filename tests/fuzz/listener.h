#pragma once

#include <netinet/in.h>

#include <cstdlib>

#include "base/descriptor.h"

namespace rea::fuzz {

// On a free port of loopback.
class Listener {
 public:
  Listener() {
    socklen_t size = sizeof address_;
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    if (bind(socket_.get(), generic, size) != 0 || listen(socket_.get(), 1) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0)
      std::abort();
  }

  uint16_t port() const { return ntohs(address_.sin_port); }
  Descriptor accept() const { return Descriptor(::accept(socket_.get(), nullptr, nullptr)); }

 private:
  Descriptor socket_{socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

}  // namespace rea::fuzz
