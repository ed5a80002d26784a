#include "base/folder.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"

namespace rea {

std::vector<FolderItem> walk_folder(const std::filesystem::path& root, size_t most) {
  namespace fs = std::filesystem;
  std::vector<FolderItem> items;
  for (std::vector<std::string> pending{""}; !pending.empty() && items.size() < most;) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const fs::path path = root / name;
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
      items.push_back({name, {path}, 0, with_errno("it cannot be read")});
    } else if (!S_ISDIR(status.st_mode)) {
      items.push_back({name, FileVersion::of(path, status), status.st_mode});
    } else {
      const auto first = std::ssize(pending);
      std::error_code problem;
      for (fs::directory_iterator item(path, problem), end; !problem && item != end; item.increment(problem))
        pending.push_back(fs::path(name) / item->path().filename());
      std::sort(pending.begin() + first, pending.end(), std::greater());
      if (problem && name.empty())
        throw Error(ErrorCode::target_unavailable, "cannot read " + root.string() + ": " + problem.message());
      if (problem) items.push_back({name, {path}, status.st_mode, "the folder cannot be read: " + problem.message()});
    }
  }
  return items;
}

}  // namespace rea
