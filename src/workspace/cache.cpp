#include "workspace/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/address.h"
#include "base/digest.h"
#include "base/error.h"
#include "workspace/settings.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

// Eight bytes, which keeps the value after it aligned.
using Checksum = std::array<uint8_t, sizeof(XXH64_hash_t)>;

Checksum checksum_of(Bytes value) { return std::bit_cast<Checksum>(XXH3_64bits(value.data(), value.size())); }

uint64_t size_on_disk(uint64_t size) {
  constexpr uint64_t block = 4096;
  return (size / block + 1) * block;
}

}  // namespace

std::optional<Cache::Value> Cache::read(std::string_view key) const {
  const fs::path path = path_of(key);
  std::optional<MappedFile> file = MappedFile::open(path);
  if (!file || file->bytes().size() < sizeof(Checksum)) return std::nullopt;
  const Bytes value = file->bytes().subspan(sizeof(Checksum));
  if (!std::ranges::equal(file->bytes().first(sizeof(Checksum)), checksum_of(value))) return std::nullopt;
  // The time of a file is that of its last use.
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return Value{value, std::make_shared<const MappedFile>(std::move(*file))};
}

void Cache::write(std::string_view key, Bytes value) const {
  const uint64_t size = size_on_disk(value.size());
  if (size > max_bytes_) return;
  try {
    make_private_folder(folder_);
  } catch (const Error&) {
    return;
  }
  const fs::path path = path_of(key);
  if (!replace_file(path, {checksum_of(value), value})) return;
  // Measuring the folder is slow, so it is done about once for each 32nd of the bound that is written.
  // The name is a digest, which makes it a fair lot that needs no shared counter.
  const uint64_t lot = parse_unsigned(path.filename().native().substr(0, 15), 16).value();
  if (lot % (max_bytes_ / 32) < size) evict_least_used();
}

uint64_t Cache::clear(bool is_trial) const {
  uint64_t bytes = 0;
  std::error_code problem;
  for (fs::directory_iterator file(folder_, problem), end; !problem && file != end; file.increment(problem)) {
    std::error_code gone;
    const uint64_t size = file->file_size(gone);
    if (!gone && (is_trial || fs::remove(file->path(), gone))) bytes += size;
  }
  return bytes;
}

fs::path Cache::path_of(std::string_view key) const { return folder_ / sha256(as_bytes(key)); }

void Cache::evict_least_used() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code problem;
  for (fs::directory_iterator file(folder_, problem), end; !problem && file != end; file.increment(problem)) {
    std::error_code gone;
    Entry entry{file->last_write_time(gone), size_on_disk(file->file_size(gone)), file->path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > max_bytes_) fs::remove(entry.path, problem);
  }
}

}  // namespace rea
