#include "process/local_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "process/waiting.h"

namespace rea::process {

std::optional<LocalSocket> LocalSocket::connect(const std::filesystem::path& folder, std::string_view name) {
  const Descriptor parent(open(folder.c_str(), O_PATH | O_CLOEXEC));
  Descriptor client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", parent.get(), name).copy(address.sun_path, sizeof address.sun_path - 1);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
    return std::nullopt;
  return LocalSocket(std::move(client));
}

bool LocalSocket::write(std::string_view bytes, Deadline deadline) {
  return send_until(socket_.get(), bytes, deadline) == Sent::all;
}

std::optional<size_t> LocalSocket::read(std::span<char> buffer, Deadline deadline) {
  return receive_until(socket_.get(), buffer, deadline);
}

}  // namespace rea::process
