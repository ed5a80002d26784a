#include "providers/adb/client.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/cancellation.h"
#include "base/error.h"
#include "process/loopback_socket.h"

namespace rea::adb {
namespace {

std::string remedy_for(std::string_view state) {
  if (state == "unauthorized") return "Have the user unlock it, and allow USB debugging from this computer.";
  if (state == "no permissions") return "Have the user give this account the right to its USB port, with a udev rule.";
  if (state == "authorizing" || state == "connecting") return "Try again in a few seconds.";
  if (state == "offline") return "Have the user plug it in again, or run: adb reconnect offline";
  return "Have the user start Android on it.";
}

}  // namespace

std::string last_words(std::string_view output) {
  constexpr size_t longest = 400;
  return single_spaced(valid_utf8(output.substr(output.size() - std::min(output.size(), longest))));
}

Client::Client(Setup setup) : setup_(std::move(setup)), deadline_(std::chrono::steady_clock::now() + setup_.time) {
  find_server();
  const std::string said = answer({"version"});
  uint64_t protocol = 0;
  if (!RE2::PartialMatch(said, R"(Bridge version 1\.0\.(\d+)\s+Version (\S+))", &protocol, &version_))
    throw Error(ErrorCode::provider_unavailable, setup_.program + " is no adb, or is too old: " + last_words(said),
                "Name a current one in REA_ADB.");
  if (const uint64_t theirs = server_protocol(); theirs != protocol)
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("the adb server is version 1.0.{}, and {} is 1.0.{} and would kill it", theirs,
                            setup_.program, protocol),
                "Name the adb that started the server in REA_ADB.");
}

void Client::find_server() {
  std::string host;
  bool is_valid = true;
  if (const auto socket = setup_.variable("ADB_SERVER_SOCKET")) {
    is_valid = RE2::FullMatch(*socket, R"(tcp:(?:(.*):)?(\d+))", &host, &port_);
  } else {
    host = setup_.variable("ANDROID_ADB_SERVER_ADDRESS").value_or("");
    port_ = setup_.variable("ANDROID_ADB_SERVER_PORT").value_or(port_);
  }
  // adb starts a server only for the name "localhost", or for none.
  if (!host.empty() && host != "localhost") host_ = host;
  const uint64_t port = parse_unsigned(port_, 10).value_or(0);
  if (!is_valid || port == 0 || port > UINT16_MAX || !process::LoopbackSocket::is_loopback(host_))
    throw Error(ErrorCode::invalid_request, "the adb server must be at a TCP port on loopback",
                "Correct ADB_SERVER_SOCKET, or ANDROID_ADB_SERVER_ADDRESS and ANDROID_ADB_SERVER_PORT.");
  port_ = std::to_string(port);
}

uint64_t Client::server_protocol() const {
  // A server answers this at once, and the wait cannot be cancelled.
  const process::Deadline deadline = std::min(deadline_, std::chrono::steady_clock::now() + std::chrono::seconds(10));
  auto socket = process::LoopbackSocket::connect(host_, static_cast<uint16_t>(std::stoi(port_)), deadline);
  if (!socket)
    throw Error(ErrorCode::provider_unavailable, fmt::format("no adb server runs at {}:{}", host_, port_),
                "rea starts none, since it would stay running. Run, or have the user run: adb start-server");
  socket->write("000chost:version", deadline);
  constexpr std::string_view accepted = "OKAY0004";
  std::string reply(accepted.size() + 4, '\0');
  for (size_t filled = 0, count = 1; filled < reply.size() && count != 0; filled += count)
    count = socket->read(std::span(reply).subspan(filled), deadline).value_or(0);
  const auto protocol = parse_unsigned(std::string_view(reply).substr(accepted.size()), 16);
  if (!reply.starts_with(accepted) || !protocol)
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("what listens at {}:{} did not answer as an adb server does", host_, port_),
                "Have the user restart the adb server, or name its port in ANDROID_ADB_SERVER_PORT.");
  return *protocol;
}

Ending Client::run(std::vector<std::string> arguments, uint64_t most_bytes, const Sink& sink) const {
  arguments.insert(arguments.begin(), {setup_.program, "-L", fmt::format("tcp:{}:{}", host_, port_)});
  process::OwnedProcess adb({.words = std::move(arguments)});
  const std::stop_callback on_cancel(setup_.stop, [&] { adb.kill(); });
  adb.close_input();
  Ending ending;
  try {
    std::string buffer(64 << 10, '\0');
    uint64_t room = most_bytes;
    while (const size_t count = adb.read(buffer, deadline_)) {
      sink({buffer.data(), std::min<uint64_t>(count, room)});
      if (count > room) return {.cut = fmt::format("it sent more than {} MiB", most_bytes >> 20)};
      room -= count;
    }
    const process::Exit exit = adb.wait(deadline_);
    ending.succeeded = !exit.by_signal && exit.number == 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::provider_timeout) throw;
    ending.cut = fmt::format("it did not finish within {} ms", setup_.time.count());
  }
  throw_if_cancelled(setup_.stop);
  ending.errors = adb.error_tail();
  return ending;
}

std::string Client::answer(std::vector<std::string> arguments) const {
  const std::string command = arguments.front();
  std::string output;
  const Ending ending = run(std::move(arguments), 1 << 20, [&](std::string_view part) { output += part; });
  if (!ending.succeeded)
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("adb {} failed: {}", command, ending.cut.value_or(last_words(ending.errors))),
                "Check that it works in a terminal, or raise timeout_ms.");
  return output;
}

std::vector<DeviceRow> Client::devices() const {
  // A serial may hold spaces, and one state is followed by a sentence.
  static const RE2 line_form(
      R"((.+?) +(device|offline|unauthorized|authorizing|connecting|no permissions|bootloader|recovery|rescue|)"
      R"(sideload|host|detached|unknown)( .*)? transport_id:(\d+))",
      RE2::Latin1);
  static const RE2 model_form(R"( model:(\w+))", RE2::Latin1);
  const std::string listing = answer({"devices", "-l"});
  std::vector<DeviceRow> rows;
  for (const std::string_view line : split(listing, '\n')) {
    if (trimmed(line).empty() || line.starts_with("List of devices")) continue;
    DeviceRow row;
    std::string details, model;
    if (!RE2::FullMatch(std::string(line), line_form, &row.serial, &row.state, &details, &row.transport))
      row = {.serial = last_words(line), .state = "unknown"};
    if (RE2::PartialMatch(details, model_form, &model)) row.model = model;
    rows.push_back(std::move(row));
  }
  return rows;
}

DeviceRow Client::choose(std::optional<std::string> serial) const {
  if (!serial) serial = setup_.variable("ANDROID_SERIAL");
  const std::vector<DeviceRow> all = devices();
  std::vector<DeviceRow> fitting = all;
  if (serial) std::erase_if(fitting, [&](const DeviceRow& row) { return row.serial != *serial; });
  if (all.empty())
    throw Error(ErrorCode::target_unavailable, "no device is connected",
                "Have the user plug one in with USB debugging on, start an emulator, or run: adb connect HOST");
  if (fitting.empty())
    throw Error(ErrorCode::target_unavailable, "no device has the serial " + in_quotes(serial.value_or("")),
                "Name one of the candidates as device.")
        .with("candidates", to_json(all));
  if (fitting.size() > 1)
    throw Error(ErrorCode::ambiguous,
                counted(fitting.size(), "device") + (serial ? " have that serial" : " are connected"),
                serial ? "Have the user unplug all but one." : "Name the serial of one as device.")
        .with("candidates", to_json(fitting));
  const DeviceRow& chosen = fitting.front();
  if (chosen.state != "device")
    throw Error(ErrorCode::target_unavailable,
                fmt::format("device {} is not ready: {}", in_quotes(chosen.serial), chosen.state),
                remedy_for(chosen.state))
        .with("state", to_json(chosen.state));
  return chosen;
}

}  // namespace rea::adb
