#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/cancellation.h"
#include "base/descriptor.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/saved_text.h"
#include "base/text.h"

namespace rea {
namespace {

std::string stamp_of(const struct stat& status) {
  return fmt::format("{}:{}:{}:{}.{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

Error changed(const FileVersion& version) {
  return {ErrorCode::artifact_changed, fmt::format("{} changed while it was being read", version.path.string())};
}

Error unreadable(const std::filesystem::path& path) {
  return {ErrorCode::target_unavailable, with_errno("cannot read " + path.string())};
}

Descriptor open_version(const FileVersion& version) {
  Descriptor file(::open(version.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw unreadable(version.path);
  if (stamp_of(status) != version.stamp) throw changed(version);
  return file;
}

std::string_view kind_of_special(mode_t mode) {
  if (S_ISDIR(mode)) return "a folder";
  if (S_ISFIFO(mode)) return "a FIFO";
  return S_ISSOCK(mode) ? "a socket" : "a device";
}

}  // namespace

FileVersion FileVersion::of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw unreadable(path);
  if (!S_ISREG(status.st_mode)) {
    throw Error(ErrorCode::unsupported_target,
                fmt::format("{} is {}, not a regular file", path.string(), kind_of_special(status.st_mode)),
                S_ISDIR(status.st_mode) ? "Name one file in it." : "Save its content to a file and name that.");
  }
  return of(path, status);
}

FileVersion FileVersion::of_file_or_folder(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) ? of(path, status) : of(path);
}

FileVersion FileVersion::of(const std::filesystem::path& path, const struct stat& status) {
  return {path, stamp_of(status), static_cast<uint64_t>(status.st_size)};
}

std::optional<std::string> current_stamp(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(stamp_of(status)) : std::nullopt;
}

bool FileVersion::is_current() const { return current_stamp(path) == stamp; }

void FileVersion::require_current() const {
  if (!is_current()) throw changed(*this);
}

bool FileVersion::is_settled() const {
  using namespace std::chrono;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  // A kernel's file clock ticks every few milliseconds; a file system with no fractions, every two seconds.
  const milliseconds tick(status.st_ctim.tv_nsec == 0 ? 2000 : 20);
  const auto changed_at = seconds(status.st_ctim.tv_sec) + nanoseconds(status.st_ctim.tv_nsec);
  return abs(system_clock::now().time_since_epoch() - changed_at) > tick;
}

std::string FileVersion::sha256(const std::stop_token& stop) const {
  const Descriptor file = open_version(*this);
  Sha256 digest;
  std::vector<uint8_t> buffer(128 << 10);
  for (uint64_t left = size; left > 0;) {
    throw_if_cancelled(stop);
    const ssize_t count = read(file.get(), buffer.data(), std::min<uint64_t>(buffer.size(), left));
    if (count < 0) throw unreadable(path);
    if (count == 0) throw changed(*this);
    digest.add(Bytes(buffer).first(count));
    left -= count;
  }
  require_current();
  return digest.finish();
}

MappedFile::MappedFile(const FileVersion& version) : MappedFile(open_version(version).get(), version.size) {}

MappedFile::MappedFile(int descriptor, uint64_t size) {
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) throw Error(ErrorCode::target_unavailable, with_errno("cannot map the file"));
  bytes_ = {static_cast<const uint8_t*>(start), size};
}

std::optional<MappedFile> MappedFile::open(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return MappedFile(file.get(), status.st_size);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

std::string read_file(const std::filesystem::path& path, uint64_t largest) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  const size_t stated = file && fstat(file.get(), &status) == 0 ? status.st_size : 0;
  std::string text;
  if (stated <= largest) text.reserve(stated);
  std::vector<char> buffer(64 << 10);
  for (ssize_t count = 1; count > 0;) {
    count = file ? read(file.get(), buffer.data(), buffer.size()) : -1;
    if (count < 0) throw Error(ErrorCode::invalid_request, with_errno("cannot read " + path.string()));
    text.append(buffer.data(), count);
    if (std::max(text.size(), stated) > largest)
      throw Error(ErrorCode::resource_constraint,
                  fmt::format("{} is larger than {} MiB", path.string(), largest >> 20));
  }
  return text;
}

std::string read_text_file(const std::filesystem::path& path, uint64_t largest) {
  return saved_text(read_file(path, largest));
}

bool replace_file(const std::filesystem::path& path, std::initializer_list<Bytes> parts) {
  std::string temporary = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) return false;
  const auto write = [&](Bytes part) { return write_all(file.get(), as_text(part)); };
  if (std::ranges::all_of(parts, write) && rename(temporary.c_str(), path.c_str()) == 0) return true;
  const int cause = errno;
  unlink(temporary.c_str());
  errno = cause;
  return false;
}

}  // namespace rea
