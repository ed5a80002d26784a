#include "process/loopback_socket.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cerrno>
#include <string>

namespace rea::process {
namespace {

std::optional<in_addr> loopback_v4(std::string_view host) {
  in_addr address{};
  const bool is_valid =
      inet_pton(AF_INET, std::string(host == "localhost" ? "127.0.0.1" : host).c_str(), &address) == 1;
  return is_valid && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET ? std::optional(address) : std::nullopt;
}

Descriptor connected(int family, const auto& address, Deadline deadline) {
  Descriptor client(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno != EINPROGRESS)
    return Descriptor();
  pollfd writable{client.get(), POLLOUT, 0};
  return poll_until({&writable, 1}, deadline) && (writable.revents & POLLERR) == 0 ? std::move(client) : Descriptor();
}

}  // namespace

bool LoopbackSocket::is_loopback(std::string_view host) { return host == "[::1]" || loopback_v4(host); }

std::optional<LoopbackSocket> LoopbackSocket::connect(std::string_view host, uint16_t port, Deadline deadline) {
  Descriptor client;
  if (const auto address = loopback_v4(host))
    client = connected(AF_INET, sockaddr_in{AF_INET, htons(port), *address}, deadline);
  else if (host == "[::1]")
    client = connected(AF_INET6, sockaddr_in6{AF_INET6, htons(port), 0, in6addr_loopback}, deadline);
  if (!client) return std::nullopt;
  return LoopbackSocket(std::move(client));
}

std::optional<size_t> LoopbackSocket::read(std::span<char> buffer, Deadline deadline) {
  return receive_until(socket_.get(), buffer, deadline);
}

}  // namespace rea::process
