#pragma once

// What changes a device. Each throws if the device refused. An output that is `cut` leaves the outcome unknown.

#include "providers/adb/device.h"

namespace rea::adb {

// The file itself, or the .apk files of a folder. Throws if there are none.
std::vector<std::filesystem::path> apks_at(const std::filesystem::path& path);
// As one app, in place of any earlier version, whose data it keeps.
Output install(const Device& device, const std::vector<std::filesystem::path>& apks);

// Both paths are absolute.
Output push(const Device& device, const std::filesystem::path& source, const std::string& destination);

struct Intent {
  std::optional<std::string> activity, url;
  std::map<std::string, std::string> extras;
};

// With no activity, the one that handles the URL, or else the launcher's.
Output start(const Device& device, const std::string& package, const Intent& intent);
// Nothing if none was seen.
Observed<uint32_t> process_of(const Device& device, const std::string& package);

Output stop(const Device& device, const std::string& package);

}  // namespace rea::adb
