#pragma once

#include "base/error.h"
#include "domain/answer.h"
#include "providers/adb/client.h"

namespace rea::adb {

using Words = std::vector<std::string>;

// Of one command on a device, with its errors among it.
struct Output {
  std::string text;
  std::optional<std::string> cut;  // why it did not run to its end
  bool succeeded = false;
};

// One that is ready, and has answered.
class Device {
 public:
  Device(const Client& client, std::optional<std::string> serial);

  const std::string& serial() const { return row_.serial; }
  const Environment& environment() const { return environment_; }

  // A command of adb's own, such as `push`.
  Output adb(Words arguments) const;
  // adb has only a shell to run a command with, so each word is quoted for that.
  Output run(const Words& command, uint64_t most_bytes = 8 << 20) const;
  // `text` is only the end of what `sink` was given.
  Output stream(const Words& command, uint64_t most_bytes, const Sink& sink) const;

  // For an output that was cut, or did not succeed.
  Error failure(std::string_view command, const Output& output) const;

 private:
  const Client& client_;
  DeviceRow row_;
  Environment environment_;
};

// Throws `invalid_request` for what is none, so that no command takes it for an option.
void check_package_name(const std::string& package);

// The base APK and the splits. Throws `not_found` unless the package is installed.
Words paths_of_package(const Device& device, const std::string& package);

}  // namespace rea::adb
