#pragma once

#include "workspace/bundle.h"

namespace rea {

// A bundle whose records stay text until each is wanted, since parsed they take several times the room.
class BundleFile {
 public:
  // Recomputes every id and digest. Throws, naming the record or the version, unless all of it is sound.
  explicit BundleFile(const std::filesystem::path& path);
  BundleFile(const BundleFile&) = delete;
  BundleFile& operator=(const BundleFile&) = delete;
  ~BundleFile() = default;

  // The text of each, by id.
  const std::map<std::string, std::string_view>& records() const { return records_; }
  Evidence record(const std::string& id) const;

  Bundle rest;  // all but the records

 private:
  std::string text_;
  std::map<std::string, std::string_view> records_;
};

}  // namespace rea
