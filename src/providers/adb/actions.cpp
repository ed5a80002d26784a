#include "providers/adb/actions.h"

#include <fmt/core.h>

#include "base/saved_text.h"

namespace rea::adb {
namespace {

namespace fs = std::filesystem;

bool has_line(std::string_view text, std::string_view start) {
  while (!text.empty()) {
    if (take_line(text).starts_with(start)) return true;
  }
  return false;
}

Output unless_refused(const Device& device, std::string_view command, Output output) {
  if (!output.cut && !output.succeeded) throw device.failure(command, output);
  return output;
}

// "PACKAGE/CLASS"
std::string launcher_of(const Device& device, const std::string& package) {
  const Output output = device.run({"cmd", "package", "resolve-activity", "--brief", "-a", "android.intent.action.MAIN",
                                    "-c", "android.intent.category.LAUNCHER", package});
  if (!output.succeeded) throw device.failure("cmd package", output);
  for (std::string_view rest = output.text; !rest.empty();) {
    if (const std::string_view line = take_line(rest); line.starts_with(package + '/')) return std::string(line);
  }
  throw Error(ErrorCode::not_found, package + " has no launcher activity, or has several",
              "Name one as activity: binary_overview of its APK lists them.");
}

}  // namespace

std::vector<fs::path> apks_at(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> apks;
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, problem)) {
    // macOS leaves a ._NAME beside each file that it copies.
    const std::string name = lowercase(entry.path().filename().native());
    if (name.ends_with(".apk") && !name.starts_with("._") && entry.is_regular_file(problem))
      apks.push_back(entry.path());
  }
  if (apks.empty())
    throw Error(ErrorCode::invalid_request, path.string() + " holds no .apk file",
                "Name an APK, or a folder with the base and the splits of one app.");
  std::ranges::sort(apks);
  return apks;
}

Output install(const Device& device, const std::vector<fs::path>& apks) {
  // adb puts the name of a split into a command for the device's shell as it is, so it is shown only plain names.
  const process::PrivateFolder links;
  Words arguments{apks.size() == 1 ? "install" : "install-multiple", "-r", "-t"};
  for (size_t index = 0; index < apks.size(); ++index) {
    arguments.push_back(links.path() / fmt::format("{}.apk", index));
    fs::create_symlink(apks[index], arguments.back());
  }
  Output output = device.adb(std::move(arguments));
  // The package manager always gives a reason. Without one, it may have been done before the connection broke.
  if (!output.cut && !output.succeeded && !output.text.contains("Failure") && !output.text.contains("Error") &&
      !output.text.contains("Exception"))
    output.cut = "the device gave no verdict";
  return unless_refused(device, "install", std::move(output));
}

Output push(const Device& device, const fs::path& source, const std::string& destination) {
  return unless_refused(device, "push", device.adb({"push", source, destination}));
}

Output start(const Device& device, const std::string& package, const Intent& intent) {
  paths_of_package(device, package);
  Words command{"am", "start", "-W"};
  const auto add = [&](std::initializer_list<std::string> more) { command.insert(command.end(), more); };
  if (intent.url) add({"-a", "android.intent.action.VIEW", "-d", *intent.url});
  if (intent.activity) {
    add({"-n", intent.activity->starts_with(package + '/') ? *intent.activity : package + '/' + *intent.activity});
  } else if (intent.url) {
    add({"-p", package});
  } else {
    add({"-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER", "-n",
         launcher_of(device, package)});
  }
  for (const auto& [name, value] : intent.extras) add({"--es", name, value});

  Output output = device.run(command);
  // am may end with status 0 when it started nothing.
  if (has_line(output.text, "Status: timeout")) output.cut = "Android gave up waiting for the activity to appear";
  output.succeeded = output.succeeded && has_line(output.text, "Status: ok");
  return unless_refused(device, "am start", std::move(output));
}

Observed<uint32_t> process_of(const Device& device, const std::string& package) {
  const Output output = device.run({"pidof", "-s", package});
  const auto pid = output.succeeded ? parse_unsigned(trimmed(output.text), 10) : std::nullopt;
  return pid ? Observed<uint32_t>(static_cast<uint32_t>(*pid)) : Observed<uint32_t>();
}

Output stop(const Device& device, const std::string& package) {
  // force-stop says nothing of a package that is not there.
  paths_of_package(device, package);
  return unless_refused(device, "am force-stop", device.run({"am", "force-stop", package}));
}

}  // namespace rea::adb
