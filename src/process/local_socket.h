#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "process/owned_process.h"

namespace rea::process {

// A client of a Unix socket.
class LocalSocket {
 public:
  // Nothing while no process of this user listens there. The folder's path may be of any length.
  static std::optional<LocalSocket> connect(const std::filesystem::path& folder, std::string_view name);

  // False at the deadline, or if the other side is gone.
  bool write(std::string_view bytes, Deadline deadline);
  // Nothing at the deadline, and zero at the end.
  std::optional<size_t> read(std::span<char> buffer, Deadline deadline);

 private:
  explicit LocalSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace rea::process
