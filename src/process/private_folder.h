#pragma once

#include <filesystem>

#include "base/descriptor.h"

namespace rea::process {

// A new folder that only this user can enter, removed with its owner.
//
// It is locked for as long as its owner or that owner's keeper lives. So a folder whose lock is free was left by a
// crash, and the first folder that a later process makes sweeps it away.
class PrivateFolder {
 public:
  PrivateFolder() : PrivateFolder(usual_parent()) {}
  explicit PrivateFolder(const std::filesystem::path& parent);
  PrivateFolder(PrivateFolder&&) = default;
  ~PrivateFolder();

  static std::filesystem::path usual_parent();
  // The usual one or else /tmp. Ghidra refuses a project below a name that starts with a dot or has signs in it.
  static std::filesystem::path plain_parent();

  const std::filesystem::path& path() const { return path_; }
  int lock() const { return lock_.get(); }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

// None if another holds it.
Descriptor lock_folder(const std::filesystem::path& folder);

// Follows no link, and is not stopped by folders that a child made unreadable. True if it is gone.
bool remove_tree(const std::filesystem::path& path);

}  // namespace rea::process
