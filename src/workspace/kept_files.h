#pragma once

// What a run gave that does not belong in a record: a screenshot, scripts, a pulled app.

#include <filesystem>

#include "base/bytes.h"

namespace rea {

// A new folder in REA_HOME/captures, which is removed unless it is kept.
class KeptFiles {
 public:
  explicit KeptFiles(const std::filesystem::path& home);
  KeptFiles(const KeptFiles&) = delete;
  KeptFiles& operator=(const KeptFiles&) = delete;
  ~KeptFiles();

  const std::filesystem::path& folder() const { return folder_; }
  // `name` may come from a target: whatever in it could leave the folder or meet another file is changed.
  std::filesystem::path add(std::string_view name, Bytes content);
  // An empty folder goes all the same. `rea gc` removes one once no record has its path.
  void keep() { is_kept_ = true; }

 private:
  std::filesystem::path folder_;
  bool is_kept_ = false;
};

}  // namespace rea
