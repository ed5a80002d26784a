#include "process/private_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "base/error.h"

namespace rea::process {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_prefix = "rea-private-";

void sweep_abandoned(const fs::path& parent) {
  // A folder is unlocked for a moment after it is made.
  constexpr time_t grace_seconds = 10;
  std::error_code problem;
  for (fs::directory_iterator entry(parent, problem), end; !problem && entry != end; entry.increment(problem)) {
    const fs::path& folder = entry->path();
    struct stat status{};
    if (!folder.filename().native().starts_with(name_prefix) || lstat(folder.c_str(), &status) != 0) continue;
    if (status.st_uid == geteuid() && status.st_mtime + grace_seconds < time(nullptr) && lock_folder(folder)) {
      remove_tree(folder);
    }
  }
}

void make_writable(const fs::path& folder) {
  std::error_code problem;
  if (!fs::is_directory(fs::symlink_status(folder, problem))) return;
  fs::permissions(folder, fs::perms::owner_all, problem);
  for (fs::directory_iterator entry(folder, problem), end; !problem && entry != end; entry.increment(problem)) {
    make_writable(entry->path());
  }
}

}  // namespace

fs::path PrivateFolder::usual_parent() {
  std::error_code problem;
  const fs::path parent = fs::temp_directory_path(problem);
  return problem ? "/tmp" : fs::absolute(parent);
}

fs::path PrivateFolder::plain_parent() {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("/._-").contains(letter);
  };
  std::error_code problem;
  const std::string usual = fs::canonical(usual_parent(), problem);
  return problem || usual.contains("/.") || !std::ranges::all_of(usual, is_plain) ? "/tmp" : usual;
}

PrivateFolder::PrivateFolder(const fs::path& parent) {
  static std::once_flag swept;
  std::call_once(swept, sweep_abandoned, parent);

  std::string name = parent / (std::string(name_prefix) + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(ErrorCode::resource_constraint, with_errno("cannot make a private folder in " + parent.string()),
                "Set TMPDIR to a writable folder.");
  }
  path_ = name;
  lock_ = lock_folder(path_);
  if (!lock_) {
    const std::string cause = with_errno("cannot lock " + name);
    rmdir(name.c_str());
    throw Error(ErrorCode::resource_constraint, cause, "Set TMPDIR to a folder on a local disk.");
  }
}

PrivateFolder::~PrivateFolder() {
  if (lock_) remove_tree(path_);
}

Descriptor lock_folder(const fs::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

bool remove_tree(const fs::path& path) {
  make_writable(path);
  std::error_code problem;
  fs::remove_all(path, problem);
  return !problem;
}

}  // namespace rea::process
