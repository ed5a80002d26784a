#include "setup/user_files.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/new_file.h"
#include "base/text.h"
#include "process/host.h"
#include "workspace/settings.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

// Claude Code's file grows with its history.
constexpr uint64_t largest_file = 128 << 20;
constexpr int most_links = 40;

Error unwritable(std::string problem) {
  return {ErrorCode::invalid_request, std::move(problem), "Make it writable, or change the file by hand."};
}

}  // namespace

bool is_there(const fs::path& path) {
  std::error_code problem;
  return fs::exists(fs::symlink_status(path, problem));
}

bool is_same_file(const fs::path& left, const fs::path& right) {
  std::error_code problem;
  return fs::equivalent(left, right, problem);
}

fs::path resolved(const fs::path& path) {
  fs::path found;
  int links = 0;
  const auto follow = [&](const auto& again, const fs::path& rest) -> void {
    for (const fs::path& name : rest) {
      std::error_code no_link;
      const fs::path target = fs::read_symlink(found / name, no_link);
      if (!no_link && ++links <= most_links) {
        again(again, target);
      } else if (!name.empty() && name != ".") {
        found = name == ".." ? found.parent_path() : found / name;
      }
    }
  };
  follow(follow, path);
  return found;
}

std::string shown(const fs::path& path) {
  const std::string home = (user_home() / "").string();
  return escaped(home != "/" && path.native().starts_with(home) ? "~/" + path.native().substr(home.size())
                                                                : path.native());
}

std::optional<std::string> program_at(const std::string& command) {
  if (command.starts_with('/')) return process::find_program(command, "/");
  if (command.contains('/')) return std::nullopt;
  return process::find_program(command, environment_variable("PATH").value_or(""));
}

std::optional<std::string> read_bytes(const fs::path& path) {
  std::error_code problem;
  const fs::file_type type = fs::status(path, problem).type();
  if (type == fs::file_type::not_found) return std::nullopt;
  if (!problem && type != fs::file_type::regular)
    throw Error(ErrorCode::invalid_request, path.string() + " is not a regular file", "Move it away.");
  try {
    return read_file(path, largest_file);
  } catch (const Error& error) {
    throw Error(error.code(), error.message(), "Mend that, and run the command again.");
  }
}

void require_writable(const fs::path& path) {
  const fs::path file = resolved(path);
  if (is_there(file)) {
    // Root could write it, and a rename would succeed for anyone, but the mark is the user's wish.
    if ((fs::status(file).permissions() & fs::perms::owner_write) == fs::perms::none)
      throw unwritable(file.string() + " is read-only");
    if (access(file.c_str(), W_OK) != 0) throw unwritable(with_errno("cannot write " + file.string()));
  }
  fs::path folder = file.parent_path();
  while (!is_there(folder)) folder = folder.parent_path();
  if (access((folder / "").c_str(), W_OK | X_OK) != 0)
    throw unwritable(with_errno("cannot write in " + folder.string()));
}

void exchange_bytes(const fs::path& path, const std::optional<std::string>& before,
                    const std::optional<std::string>& after, Readers readers) {
  const auto require_unchanged = [&] {
    if (read_bytes(path) != before)
      throw Error(ErrorCode::artifact_changed, path.string() + " is being changed by another program",
                  "Quit its client, and run the command again.");
  };
  if (!after) {
    require_unchanged();
    if (unlink(path.c_str()) != 0) throw unwritable(with_errno("cannot delete " + path.string()));
    return;
  }
  std::error_code problem;
  if (fs::create_directories(path.parent_path(), problem); problem)
    throw unwritable("cannot make the folder " + path.parent_path().string() + ": " + problem.message());
  NewFile file(path, before.has_value());
  if (before) {
    file.keep_owner_and_mode();
  } else if (readers == Readers::usual) {
    file.use_usual_mode();
  }
  file.write(*after);
  file.finish(require_unchanged);
}

}  // namespace rea::setup
