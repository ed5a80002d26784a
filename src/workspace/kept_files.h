#pragma once

// What a run gave that does not belong in a record: a screenshot, scripts, a pulled app.

#include <filesystem>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace rea {

class Store;

// A new folder in REA_HOME/captures, which is removed unless it is kept.
class KeptFiles {
 public:
  explicit KeptFiles(const std::filesystem::path& home);
  KeptFiles(const KeptFiles&) = delete;
  KeptFiles& operator=(const KeptFiles&) = delete;
  ~KeptFiles();

  const std::filesystem::path& folder() const { return folder_; }
  // `name` may come from a target: whatever in it could leave the folder or meet another file is changed.
  std::filesystem::path place_for(std::string_view name);
  std::filesystem::path add(std::string_view name, Bytes content);
  // An empty folder goes all the same. `rea gc` removes one once no record has its path.
  void keep() { is_kept_ = true; }

 private:
  std::filesystem::path folder_;
  Descriptor lock_;
  bool is_kept_ = false;
};

// Removes the folders that no record names which is kept, or newer than `least_days`. Gives their size.
uint64_t collect_kept_files(const std::filesystem::path& home, Store& store, uint64_t least_days, bool is_trial);

}  // namespace rea
