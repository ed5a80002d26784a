#include "workspace/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <fstream>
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

// To check the index of a large program would be half of a later call. So one that has been checked gets a seal: a time
// of change that is made from its checksum. Any write breaks it, and so does a restart, which may have lost writes.
constexpr size_t least_sealed_bytes = 1 << 20;

timespec seal_of(Bytes checksum) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  if (boot.empty()) return {.tv_nsec = UTIME_OMIT};
  boot += as_text(checksum);
  const uint64_t digest = XXH3_64bits(boot.data(), boot.size());
  return {static_cast<time_t>(digest >> 35), static_cast<int32_t>(digest % 1'000'000'000)};
}

bool has_seal(const fs::path& path, Bytes checksum) {
  const timespec seal = seal_of(checksum);
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_mtim.tv_sec == seal.tv_sec &&
         status.st_mtim.tv_nsec == seal.tv_nsec;
}

// Its time of access is that of its last use, whatever the file system's own habit.
void note_use(const fs::path& path, timespec changed) {
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, changed}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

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
  const Bytes checksum = file->bytes().first(sizeof(Checksum));
  const bool is_sealed = value.size() >= least_sealed_bytes && has_seal(path, checksum);
  if (!is_sealed && !std::ranges::equal(checksum, checksum_of(value))) return std::nullopt;
  note_use(path,
           value.size() >= least_sealed_bytes && !is_sealed ? seal_of(checksum) : timespec{.tv_nsec = UTIME_OMIT});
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
  const Checksum checksum = checksum_of(value);
  if (!replace_file(path, {checksum, value})) return;
  if (value.size() >= least_sealed_bytes) note_use(path, seal_of(checksum));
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
    std::pair<time_t, int64_t> used;
    uint64_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code problem;
  for (fs::directory_iterator file(folder_, problem), end; !problem && file != end; file.increment(problem)) {
    if (struct stat status{}; stat(file->path().c_str(), &status) == 0)
      entries.push_back({{status.st_atim.tv_sec, status.st_atim.tv_nsec}, size_on_disk(status.st_size), file->path()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > max_bytes_) fs::remove(entry.path, problem);
  }
}

}  // namespace rea
