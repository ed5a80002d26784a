#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "base/bytes.h"

struct stat;

namespace rea {

// One state of one regular file. While its stamp (device, inode, size, mtime and ctime) stays, so do its bytes.
struct FileVersion {
  std::filesystem::path path;
  std::string stamp;
  uint64_t size = 0;

  // Never opens the file, which for a FIFO or a device could block or have effects.
  static FileVersion of(const std::filesystem::path& path);
  // The stamp of a folder says nothing of the bytes in it.
  static FileVersion of_file_or_folder(const std::filesystem::path& path);
  static FileVersion of(const std::filesystem::path& path, const struct stat& status);

  bool is_current() const;
  // Throws `artifact_changed` unless it is current.
  void require_current() const;
  // False for a file changed so lately that its clock could give a further write the same stamp.
  bool is_settled() const;
  std::string sha256(const std::stop_token& stop) const;
};

// Nothing if there is no such file.
std::optional<std::string> current_stamp(const std::filesystem::path& path);

// A read-only view of a whole file. Reading it after the file shrank raises SIGBUS, so only a worker maps a target.
class MappedFile {
 public:
  explicit MappedFile(const FileVersion& version);
  // Nothing if it cannot be opened.
  static std::optional<MappedFile> open(const std::filesystem::path& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

 private:
  MappedFile(int descriptor, uint64_t size);

  Bytes bytes_;
};

// Throws `invalid_request`, or `resource_constraint` for one that is too large.
std::string read_file(const std::filesystem::path& path, uint64_t largest);
// A file that a person saved, as UTF-8. A byte-order mark, of UTF-8 or UTF-16, is honoured and dropped.
std::string read_text_file(const std::filesystem::path& path, uint64_t largest = 16 << 20);

// Readers see the old file or the whole new one. False, with errno set, if it could not be written.
bool replace_file(const std::filesystem::path& path, std::initializer_list<Bytes> parts);

}  // namespace rea
