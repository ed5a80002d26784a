#include "providers/ida/transport.h"

#include <fmt/core.h>

#include "base/line_reader.h"
#include "base/text.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

using process::Deadline;

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(Url url) : url_(std::move(url)) {}

  void send(std::string_view message, Deadline deadline) override {
    HttpReply reply = http_post(url_, headers_, message, deadline);
    reply_ = std::move(reply.body);
    // The first reply is to `initialize`.
    if (!headers_.empty()) return;
    headers_ = fmt::format("MCP-Protocol-Version: {}\r\n", mcp_version);
    if (!reply.session.empty()) headers_ += fmt::format("Mcp-Session-Id: {}\r\n", reply.session);
  }

  std::string receive(Deadline /*deadline*/) override { return std::exchange(reply_, ""); }

  // A reply has no say in where rea connects.
  Url download_server(std::string_view /*named*/) const override { return url_; }

 private:
  const Url url_;
  std::string headers_, reply_;
};

class StdioTransport final : public Transport {
 public:
  StdioTransport(const process::Command& command, process::PrivateFolder folder)
      : process_(command, std::move(folder)) {}

  void send(std::string_view message, Deadline deadline) override {
    if (!process_.write(std::string(message) + '\n', deadline)) throw death();
  }

  std::string receive(Deadline deadline) override {
    deadline_ = deadline;
    received_ = 0;
    return *lines_.next();
  }

  // The supervisor passes on its worker's reply as it is, and only that worker's own port has the result.
  Url download_server(std::string_view named) const override {
    if (const std::optional<Url> url = Url::parse(named)) return *url;
    throw garbled("it offers a result at " + quoted_words(named) + ", which is not on this machine");
  }

 private:
  size_t read(std::span<char> buffer) {
    const size_t count = process_.read(buffer, deadline_);
    if (count == 0) throw death();
    received_ += count;
    if (received_ > longest_message) throw oversized(longest_message);
    return count;
  }

  Error death() {
    const process::Exit exit = process_.wait(std::chrono::steady_clock::now() + std::chrono::seconds(5));
    // A Python traceback ends with its cause.
    const std::string_view log = trimmed(process_.error_tail()), last_line = log.substr(log.rfind('\n') + 1);
    return {ErrorCode::provider_unavailable,
            fmt::format("IDA ended with {}{}", exit.describe(), log.empty() ? "" : ": " + quoted_words(last_line)),
            "Mend what it says, if anything, and call again."};
  }

  process::OwnedProcess process_;
  LineReader lines_{[this](std::span<char> buffer) { return read(buffer); }, SIZE_MAX};
  Deadline deadline_;
  size_t received_ = 0;
};

}  // namespace

std::unique_ptr<Transport> http_transport(Url url) { return std::make_unique<HttpTransport>(std::move(url)); }

std::unique_ptr<Transport> stdio_transport(const process::Command& command, process::PrivateFolder folder) {
  return std::make_unique<StdioTransport>(command, std::move(folder));
}

}  // namespace rea::ida
