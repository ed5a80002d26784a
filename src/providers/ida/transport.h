#pragma once

#include <memory>

#include "process/owned_process.h"
#include "providers/ida/http.h"

namespace rea::ida {

inline constexpr std::string_view mcp_version = "2025-06-18";

// Carries MCP's messages. Each method throws `provider_timeout` at its deadline.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void send(std::string_view message, process::Deadline deadline) = 0;
  virtual std::string receive(process::Deadline deadline) = 0;
  // The server that holds a long result, given the URL that the reply names for it.
  virtual Url download_server(std::string_view named) const = 0;
};

std::unique_ptr<Transport> http_transport(Url url);
std::unique_ptr<Transport> stdio_transport(const process::Command& command, process::PrivateFolder folder);

}  // namespace rea::ida
