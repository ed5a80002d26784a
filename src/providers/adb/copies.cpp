#include "providers/adb/copies.h"

#include <fmt/core.h>

#include <fstream>

#include "base/digest.h"

namespace rea::adb {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_app_bytes = uint64_t{8} << 30;
constexpr size_t most_splits = 256;

// `adb pull` is not used: it has no bound, and would copy a whole tree if the device called the path a folder.
Output copy_file(const Device& device, PulledFile& file, const fs::path& place, uint64_t room) {
  std::ofstream written(place, std::ios::binary);
  Sha256 digest;
  Output output = device.stream({"cat", file.path_on_device}, room, [&](std::string_view part) {
    if (!(written << part).flush())
      throw Error(ErrorCode::workspace_unavailable, with_errno("cannot write " + place.string()));
    digest.add(as_bytes(part));
    file.size += part.size();
  });
  file.sha256 = digest.finish();
  return output;
}

}  // namespace

std::string capture_screen(const Device& device) {
  constexpr std::string_view start("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16), end = "IEND\xae\x42\x60\x82";
  const Output output = device.run({"screencap", "-p"}, 64 << 20);
  // With several displays, a warning comes first.
  const size_t first = output.text.find(start), last = output.text.rfind(end);
  if (!output.succeeded || first == std::string::npos || last == std::string::npos || last < first + start.size())
    throw device.failure("screencap", output);
  return output.text.substr(first, last + end.size() - first);
}

std::vector<PulledFile> pull_app(const Device& device, const std::string& package, const PlaceFor& place_for,
                                 Coverage& coverage) {
  const Words paths = paths_of_package(device, package);
  std::vector<PulledFile> files;
  std::optional<Error> first_failure;
  uint64_t room = most_app_bytes;
  size_t tried = 0;
  while (tried < std::min(paths.size(), most_splits)) {
    const std::string& path = paths[tried++];
    const fs::path place = place_for(fs::path(path).filename());
    PulledFile file{place.filename(), path};
    const Output output = copy_file(device, file, place, room);
    if (output.succeeded) {
      room -= file.size;
      files.push_back(std::move(file));
      continue;
    }
    fs::remove(place);
    const Error failure = device.failure("copying " + file.name, output);
    coverage.add_gap(failure.message());
    if (!first_failure) first_failure = failure;
    if (output.cut) break;
  }
  if (files.empty() && first_failure) throw Error(*first_failure);
  if (tried < paths.size()) coverage.add_gap(counted(paths.size() - tried, "more split") + " not copied");
  return files;
}

}  // namespace rea::adb
