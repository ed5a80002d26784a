#include "base/new_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

// A link stays a link, and the file that it leads to is replaced.
fs::path checked_path(const fs::path& path, bool may_replace) {
  std::error_code problem;
  if (!fs::exists(fs::symlink_status(path, problem))) return path;
  if (!fs::is_regular_file(path, problem))
    throw Error(ErrorCode::invalid_request, path.string() + " is not a regular file", "Give the path of a new file.");
  if (!may_replace)
    throw Error(ErrorCode::invalid_request, path.string() + " exists", "Give another path, or set overwrite.");
  return fs::canonical(path);
}

}  // namespace

NewFile::NewFile(const fs::path& path, bool may_replace)
    : path_(checked_path(path, may_replace)),
      may_replace_(may_replace),
      temporary_(path_.parent_path() / ".rea-XXXXXX"),
      file_(mkostemp(temporary_.data(), O_CLOEXEC)) {
  if (!file_) fail();
}

NewFile::~NewFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void NewFile::keep_owner_and_mode() {
  struct stat old{}, made{};
  if (stat(path_.c_str(), &old) != 0 || fstat(file_.get(), &made) != 0) fail();
  if ((old.st_uid != made.st_uid || old.st_gid != made.st_gid) && fchown(file_.get(), old.st_uid, old.st_gid) != 0)
    throw Error(ErrorCode::invalid_request, with_errno("cannot keep the owner and group of " + path_.string()),
                "Make the file your own, or change it by hand.");
  if (old.st_mode != made.st_mode && fchmod(file_.get(), old.st_mode & ALLPERMS) != 0) fail();
}

void NewFile::use_usual_mode() {
  // The mask can be read only by setting it. Meanwhile, other threads make private files.
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  fchmod(file_.get(), DEFFILEMODE & ~mask);
}

void NewFile::write(std::string_view text) {
  if (!write_all(file_.get(), text)) fail();
  size_ += text.size();
}

void NewFile::finish(const std::function<void()>& last_check) {
  if (fsync(file_.get()) != 0) fail();
  last_check();
  if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), may_replace_ ? 0 : RENAME_NOREPLACE) == 0)
    return temporary_.clear();
  // Some file systems cannot rename on that condition.
  if (errno != EINVAL || link(temporary_.c_str(), path_.c_str()) != 0) fail();
}

void NewFile::fail() const {
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  throw Error(
      is_full ? ErrorCode::resource_constraint : ErrorCode::invalid_request,
      with_errno("cannot write " + path_.string()),
      is_full ? "Free some space, or write to another disk." : "Give a path in a folder that you can write to.");
}

}  // namespace rea
