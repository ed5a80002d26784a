#include "base/folder.h"

#include <sys/stat.h>

#include "containers/formats/readers.h"

namespace rea::containers {
namespace {

Content read_item(const FileVersion& file) {
  try {
    return Content::of(file);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::artifact_changed) throw damaged("it changed while it was being read");
    if (error.code() != ErrorCode::target_unavailable) throw;
    // A record holds no path of the host.
    throw damaged("it cannot be read" + error.message().substr(error.message().rfind(':')));
  }
}

}  // namespace

void read_folder(const std::filesystem::path& folder, Directory& directory, const std::shared_ptr<const void>& owner) {
  for (const FolderItem& item : walk_folder(folder, most_members + 1)) {
    if (std::error_code gone; item.problem) {
      directory.add(Entry::unreadable(item.name, 0, *item.problem));
    } else if (S_ISLNK(item.mode)) {
      directory.add(Entry::link_to(item.name, std::filesystem::read_symlink(item.version.path, gone).native()));
    } else if (S_ISREG(item.mode)) {
      // A path keeps each of its parts as a path too, which takes several times the room of its text.
      auto read = [owner, path = item.version.path.native(), stamp = item.version.stamp, size = item.version.size] {
        return read_item({path, stamp, size});
      };
      directory.add({item.name, item.version.size, std::move(read), item.mode});
    } else {
      directory.add(Entry::special(item.name, item.mode));
    }
  }
}

}  // namespace rea::containers
