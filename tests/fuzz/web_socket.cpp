#include "providers/browser/web_socket.h"

#include "driver.h"
#include "listener.h"

// The frames that a browser sent before it hung up.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  static const fuzz::Listener listener;
  auto socket = process::LoopbackSocket::connect("127.0.0.1", listener.port(), process::never);
  {
    // A reset leaves no port waiting to be used again.
    const Descriptor peer = listener.accept();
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
