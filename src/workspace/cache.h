#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"

namespace rea {

// Whatever can be worked out again, one file for each key, shared by all processes. A key must name every input
// of its value. The folder may be deleted at any time, and no failure to write to it fails a call.
class Cache {
 public:
  Cache(std::filesystem::path folder, uint64_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // A value is mapped and not copied. It has a checksum, and a damaged one is a miss.
  struct Value {
    Bytes bytes;
    std::shared_ptr<const MappedFile> owner;
  };
  std::optional<Value> read(std::string_view key) const;
  void write(std::string_view key, Bytes value) const;

  // Gives the bytes that it held.
  uint64_t clear(bool is_trial) const;

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void evict_least_used() const;

  std::filesystem::path folder_;
  uint64_t max_bytes_;
};

}  // namespace rea
