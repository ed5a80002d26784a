#pragma once

#include <functional>

#include "base/file.h"

namespace rea {

// What a folder holds, other than folders that could be read.
struct FolderItem {
  std::string name;  // from the root
  FileVersion version;
  uint32_t mode = 0;
  std::optional<std::string> problem;
};

// At any depth, in order of name, following no link. It stops after `most` items.
std::vector<FolderItem> walk_folder(const std::filesystem::path& root, size_t most);

}  // namespace rea
