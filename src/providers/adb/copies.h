#pragma once

// What is copied from a device.

#include "providers/adb/device.h"

namespace rea::adb {

// A whole PNG.
std::string capture_screen(const Device& device);

struct PulledFile {
  std::string name, path_on_device;
  uint64_t size = 0;
  std::string sha256;
};
BOOST_DESCRIBE_STRUCT(PulledFile, (), (name, size, sha256))

// Where a file of this name, which the device chose, may be written.
using PlaceFor = std::function<std::filesystem::path(const std::string& name)>;

// Only whole files are left. One that is missing is a gap, and it throws if all are.
std::vector<PulledFile> pull_app(const Device& device, const std::string& package, const PlaceFor& place_for,
                                 Coverage& coverage);

}  // namespace rea::adb
