#pragma once

#include "process/owned_process.h"
#include "providers/browser/channel.h"

namespace rea::browser {

// A headless Chromium with a new profile. It is driven over a pipe, so nothing else can connect to it.
// Only a context that is made with a proxy setting of its own can reach the network.
class PrivateBrowser : public Channel {
 public:
  // Where Chromium cannot use its own sandbox, `bubblewrap` at least keeps it from changing the host's files.
  PrivateBrowser(const std::string& chromium, const std::optional<std::string>& bubblewrap);

  void send(std::string_view message, Deadline deadline) override;
  std::optional<std::string> receive(Deadline deadline) override;

  // Chromium refuses to run as root with it.
  static bool has_own_sandbox();
  const std::string& isolation() const { return isolation_; }

 private:
  [[noreturn]] void fail();

  std::unique_ptr<process::OwnedProcess> process_;
  std::string isolation_;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
  std::string_view unread_;
  std::string message_;
  bool is_too_long_ = false;
};

}  // namespace rea::browser
