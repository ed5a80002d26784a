#pragma once

#include <memory>

#include "process/loopback_socket.h"
#include "providers/browser/channel.h"

namespace rea::browser {

// The client's end, after the handshake. `unread` came along with that.
std::unique_ptr<Channel> web_socket(process::LoopbackSocket socket, std::string unread);

}  // namespace rea::browser
