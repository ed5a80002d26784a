#pragma once

// As much HTTP as ida-pro-mcp needs: one request on each connection, to this machine, with no redirects.

#include <cstdint>
#include <optional>
#include <string>

#include "process/waiting.h"

namespace rea::ida {

struct Url {
  // Nothing unless it is plain HTTP to a loopback host. With no path, it is given /mcp.
  static std::optional<Url> parse(std::string_view text);

  std::string host;
  uint16_t port = 80;
  std::string path;
};

struct HttpReply {
  std::string body;
  std::string session;  // its Mcp-Session-Id, if it has one
};

// Each throws a coded error unless the status is one of success.
HttpReply http_post(const Url& url, std::string_view headers, std::string_view json, process::Deadline deadline);
HttpReply http_get(const Url& url, process::Deadline deadline);

}  // namespace rea::ida
