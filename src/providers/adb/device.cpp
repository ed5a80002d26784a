#include "providers/adb/device.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/saved_text.h"
#include "process/host.h"

namespace rea::adb {
namespace {

std::string shell_word(std::string_view word) {
  if (word.contains('\0')) throw Error(ErrorCode::invalid_request, in_quotes(word) + " holds a NUL character");
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return text + '\'';
}

// From lines of "[NAME]: [VALUE]".
std::string property(std::string_view listing, std::string_view name) {
  const std::string start = fmt::format("[{}]: [", name);
  while (!listing.empty()) {
    if (const std::string_view line = take_line(listing); line.starts_with(start) && line.ends_with(']'))
      return last_words(line.substr(start.size(), line.size() - start.size() - 1));
  }
  return "unknown";
}

}  // namespace

Device::Device(const Client& client, std::optional<std::string> serial)
    : client_(client), row_(client.choose(std::move(serial))) {
  const Output all = run({"getprop"});
  if (!all.succeeded) throw failure("getprop", all);
  environment_ = {
      .id = json_digest(to_json(Words{row_.serial, property(all.text, "ro.build.fingerprint")})).substr(0, 16),
      .platform = fmt::format("Android {} (API {})", property(all.text, "ro.build.version.release"),
                              property(all.text, "ro.build.version.sdk")),
      .architecture = property(all.text, "ro.product.cpu.abi"),
      .isolation = "none"};
}

Output Device::adb(Words arguments) const {
  arguments.insert(arguments.begin(), {"-t", row_.transport});
  std::string text;
  const Ending ending = client_.run(std::move(arguments), 8 << 20, [&](std::string_view part) { text += part; });
  return {text + ending.errors, ending.cut, ending.succeeded};
}

Output Device::run(const Words& command, uint64_t most_bytes) const {
  std::string text;
  Output output = stream(command, most_bytes, [&](std::string_view part) { text += part; });
  output.text = std::move(text);
  return output;
}

// adb reports success when the connection breaks half way. So the shell is made to end the output with a mark and the
// command's status, and the last bytes are held back until it is known whether they are that.
Output Device::stream(const Words& command, uint64_t most_bytes, const Sink& sink) const {
  constexpr size_t held_bytes = 1024;
  const std::string mark = process::random_token().substr(0, 16);
  std::string line;
  for (const std::string& word : command) line += shell_word(word) + ' ';
  line += fmt::format("</dev/null; echo {}$?", mark);

  Output output;
  std::string& held = output.text;
  const Ending ending = client_.run({"-t", row_.transport, "exec-out", line}, most_bytes, [&](std::string_view part) {
    held += part;
    const size_t certain = held.size() - std::min(held.size(), held_bytes);
    sink({held.data(), certain});
    held.erase(0, certain);
  });
  if (const size_t at = held.rfind(mark); at != std::string::npos) {
    output.succeeded = trimmed(std::string_view(held).substr(at + mark.size())) == "0";
    held.resize(at);
  } else {
    const std::string said = last_words(ending.errors);
    output.cut = ending.cut.value_or("the connection was lost" + (said.empty() ? "" : " (" + said + ')'));
  }
  sink(held);
  return output;
}

Error Device::failure(std::string_view command, const Output& output) const {
  const std::string start = fmt::format("{} failed on device {}: ", command, in_quotes(row_.serial));
  if (output.cut)
    return {ErrorCode::target_unavailable, start + *output.cut,
            "Check that the device is awake and connected. If it is only slow, raise timeout_ms."};
  return {ErrorCode::capability_unavailable, start + in_quotes(last_words(output.text)),
          "The words in quotes are adb's or the device's own, and say what it refused."};
}

void check_package_name(const std::string& package) {
  if (!RE2::FullMatch(package, R"([A-Za-z]\w*(\.\w+)*)"))
    throw Error(ErrorCode::invalid_request, in_quotes(package) + " is no package name",
                "Give one such as com.example.app; inspect_device lists them.")
        .with("argument", "package");
}

Words paths_of_package(const Device& device, const std::string& package) {
  constexpr std::string_view label = "package:";
  const Output output = device.run({"pm", "path", package}, 1 << 20);
  if (!output.cut && trimmed(output.text).empty())
    throw Error(ErrorCode::not_found,
                fmt::format("{} is not installed on device {}", package, in_quotes(device.serial())),
                "List the packages with inspect_device.");
  Words paths;
  for (std::string_view rest = output.text; !rest.empty();) {
    if (const std::string_view line = take_line(rest);
        line.starts_with(label) && line[line.size() - 1] != '/' && line.substr(label.size()).starts_with('/'))
      paths.emplace_back(line.substr(label.size()));
  }
  if (!output.succeeded || paths.empty()) throw device.failure("pm path", output);
  return paths;
}

}  // namespace rea::adb
