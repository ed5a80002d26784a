#include "providers/browser/web_socket.h"

#include <netinet/in.h>

#include "base/descriptor.h"
#include "driver.h"

namespace {

using namespace rea;

struct Listener {
  Listener() {
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket.get(), generic, size) != 0 || listen(socket.get(), 1) != 0 ||
        getsockname(socket.get(), generic, &size) != 0)
      std::abort();
  }

  Descriptor socket{::socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

}  // namespace

// The frames that a browser sent before it hung up.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Listener listener;
  auto socket = process::LoopbackSocket::connect("127.0.0.1", ntohs(listener.address.sin_port), process::never);
  {
    // A reset leaves no port waiting to be used again.
    const Descriptor peer(accept(listener.socket.get(), nullptr, nullptr));
    const linger reset{.l_onoff = 1};
    setsockopt(peer.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }
  const auto channel = browser::web_socket(std::move(socket.value()), std::string(as_text({data, size})));
  fuzz::may_refuse([&] {
    while (channel->receive(process::never)) {
    }
  });
  return 0;
}
