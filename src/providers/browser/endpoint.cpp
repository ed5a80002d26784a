#include "providers/browser/endpoint.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text.h"
#include "providers/browser/web_socket.h"

namespace rea::browser {
namespace {

using process::LoopbackSocket;

constexpr size_t longest_head = 16 << 10, longest_listing = 16 << 20;

std::optional<Endpoint> loopback_endpoint(std::string_view text) {
  if (std::ranges::any_of(text, [](char letter) { return letter <= ' ' || letter > '~'; })) return std::nullopt;
  for (const std::string_view scheme : {"http://", "ws://"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  const std::string_view authority = text.substr(0, text.find('/'));
  const size_t digits = authority.rfind(':') + 1;
  const std::string host = digits <= 1 ? "127.0.0.1" : lowercase(authority.substr(0, digits - 1));
  const uint64_t port = parse_unsigned(authority.substr(digits), 10).value_or(0);
  if (!LoopbackSocket::is_loopback(host) || port == 0 || port > UINT16_MAX) return std::nullopt;
  return Endpoint{host, static_cast<uint16_t>(port), std::string(text.substr(authority.size()))};
}

Error unusable(const Endpoint& endpoint, std::string_view problem) {
  return {ErrorCode::target_unavailable, fmt::format("{}:{} {}", endpoint.host, endpoint.port, problem),
          "Start a browser or an Electron app with --remote-debugging-port=PORT, or Node with --inspect=PORT."};
}

// One request, with no redirects. Both servers state the length of every body.
class HttpGet {
 public:
  HttpGet(const Endpoint& endpoint, std::string_view path, std::string_view headers, Deadline deadline)
      : endpoint_(endpoint),
        deadline_(deadline),
        socket_(LoopbackSocket::connect(endpoint.host, endpoint.port, deadline)) {
    if (!socket_) throw unusable(endpoint, "refused the connection");
    socket_->write(fmt::format("GET {} HTTP/1.1\r\nHost: {}:{}\r\n{}\r\n", path, endpoint.host, endpoint.port, headers),
                   deadline);
    while (!unread_.contains("\r\n\r\n")) {
      if (unread_.size() > longest_head) throw unusable(endpoint, "does not speak HTTP");
      read_more();
    }
    head_ = lowercase(unread_.substr(0, unread_.find("\r\n\r\n") + 4));
    unread_.erase(0, head_.size());
  }

  std::string body() && {
    require_status("200");
    constexpr std::string_view name = "\r\ncontent-length:";
    const size_t at = head_.find(name);
    const std::string_view rest = at == std::string::npos ? "" : std::string_view(head_).substr(at + name.size());
    const uint64_t length = parse_unsigned(trimmed(rest.substr(0, rest.find('\r'))), 10).value_or(UINT64_MAX);
    if (length > longest_listing)
      throw unusable(endpoint_, "is no debugging port: its reply is too long, or has no length");
    while (unread_.size() < length) read_more();
    return unread_.substr(0, length);
  }

  std::unique_ptr<Channel> upgraded() && {
    require_status("101");
    return web_socket(std::move(*socket_), std::move(unread_));
  }

 private:
  void require_status(std::string_view status) const {
    const std::string_view line = std::string_view(head_).substr(0, head_.find('\r'));
    if (!line.starts_with("http/1.") || !line.substr(line.find(' ') + 1).starts_with(status))
      throw unusable(endpoint_, "is no debugging port: it answered " + in_quotes(shortened(line, 80)));
  }

  void read_more() {
    std::array<char, 16 << 10> buffer{};
    const std::optional<size_t> count = socket_->read(buffer, deadline_);
    if (count.value_or(0) == 0)
      throw unusable(endpoint_, count ? "hung up before it had answered" : "did not answer in time");
    unread_.append(buffer.data(), *count);
  }

  const Endpoint& endpoint_;
  Deadline deadline_;
  std::optional<LoopbackSocket> socket_;
  std::string head_, unread_;
};

}  // namespace

Endpoint Endpoint::parse(std::string_view text) {
  if (auto endpoint = loopback_endpoint(trimmed(text))) return std::move(*endpoint);
  throw Error(ErrorCode::invalid_request, in_quotes(shortened(text, 200)) + " is no loopback host and port",
              "Give PORT, or localhost, 127.x.x.x or [::1] with :PORT. Forward another machine's port to this one.")
      .with("argument", "url");
}

Json Endpoint::get(std::string_view resource, Deadline deadline) const {
  const std::string body = HttpGet(*this, resource, "", deadline).body();
  try {
    return parse_json(body, resource);
  } catch (const Error& error) {
    throw unusable(*this, "is no debugging port: " + error.message());
  }
}

std::unique_ptr<Channel> Endpoint::open(std::string_view url, Deadline deadline) const {
  const std::optional<Endpoint> listed = loopback_endpoint(url);
  if (!listed || listed->path.empty())
    throw unusable(*this, fmt::format("lists {}, which is no loopback address", in_quotes(shortened(url, 200))))
        .not_retryable();
  // The key guards against caching proxies, and there is none on the way.
  constexpr std::string_view upgrade =
      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
  return HttpGet(*this, listed->path, upgrade, deadline).upgraded();
}

}  // namespace rea::browser
