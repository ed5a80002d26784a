#pragma once

// The adb client, as an owned process that talks to the user's own adb server.
//
// Left to itself, the client starts a server where there is none, and kills one of another version. A server must
// outlive the call to be of use, since it holds the device's connection and its question whether to trust this
// computer. So neither is let happen.

#include <functional>
#include <stop_token>

#include "base/reflect.h"
#include "process/owned_process.h"

namespace rea::adb {

struct Setup {
  std::string program;
  std::optional<std::string> (*variable)(const char* name);  // reads the user's environment
  std::chrono::milliseconds time;                            // for all that is asked
  std::stop_token stop;
};

struct DeviceRow {
  std::string serial, state;
  std::optional<std::string> model;
  std::string transport;  // adb's number for it, which no serial can be mistaken for
};
BOOST_DESCRIBE_STRUCT(DeviceRow, (), (serial, state, model))

using Sink = std::function<void(std::string_view)>;

struct Ending {
  std::optional<std::string> cut;  // why it did not run to its end
  bool succeeded = false;
  std::string errors;
};

class Client {
 public:
  // Throws `provider_unavailable` unless a server of the client's own version answers.
  explicit Client(Setup setup);

  const std::string& version() const { return version_; }
  std::vector<DeviceRow> devices() const;
  // The one with this serial, or else the only one. Throws unless it is ready.
  DeviceRow choose(std::optional<std::string> serial) const;

  // Hands on the output as it comes, up to `most_bytes`.
  Ending run(std::vector<std::string> arguments, uint64_t most_bytes, const Sink& sink) const;

 private:
  void find_server();
  uint64_t server_protocol() const;
  std::string answer(std::vector<std::string> arguments) const;

  Setup setup_;
  process::Deadline deadline_;
  std::string host_ = "127.0.0.1", port_ = "5037", version_;
};

// On one line, and short enough for a message.
std::string last_words(std::string_view output);

}  // namespace rea::adb
