#include "workspace/kept_files.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "process/host.h"
#include "process/private_folder.h"
#include "workspace/settings.h"
#include "workspace/store.h"

namespace rea {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view captures = "captures";
constexpr size_t name_digits = 12;

// Short enough for any file system, and with nothing that a target's path would need escaped.
std::string plain_part(std::string_view part) {
  constexpr size_t longest = 120;
  std::string plain(part.substr(part.size() - std::min(part.size(), longest)));
  const auto is_odd = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && !std::string_view("._-+@").contains(static_cast<char>(letter));
  };
  std::ranges::replace_if(plain, is_odd, '_');
  return plain == "." || plain == ".." ? "_" : plain;
}

// "app.js", then "app-2.js". With `may_be_folder`, one that is there will do.
fs::path free_path(const fs::path& folder, const fs::path& name, bool may_be_folder) {
  fs::path path = folder / name;
  for (uint64_t number = 2; fs::exists(path) && !(may_be_folder && fs::is_directory(path)); ++number)
    path = folder / fmt::format("{}-{}{}", name.stem().string(), number, name.extension().string());
  return path;
}

}  // namespace

KeptFiles::KeptFiles(const fs::path& home) : folder_(home / captures / process::random_token().substr(0, name_digits)) {
  make_private_folder(folder_);
  lock_ = process::lock_folder(folder_);
}

KeptFiles::~KeptFiles() {
  if (std::error_code problem; !is_kept_ || fs::is_empty(folder_, problem)) process::remove_tree(folder_);
}

fs::path KeptFiles::place_for(std::string_view name) {
  constexpr size_t deepest = 12;
  std::vector<std::string_view> parts = split(name, '/');
  std::erase(parts, "");
  if (parts.empty()) parts.emplace_back("_");
  fs::path folder = folder_;
  for (const std::string_view part : std::span(parts).first(std::min(parts.size() - 1, deepest)))
    folder = free_path(folder, plain_part(part), true);
  make_private_folder(folder);
  return free_path(folder, plain_part(parts.back()), false);
}

fs::path KeptFiles::add(std::string_view name, Bytes content) {
  fs::path path = place_for(name);
  if (!replace_file(path, {content}))
    throw Error(ErrorCode::workspace_unavailable, with_errno("cannot write " + path.string()));
  return path;
}

uint64_t collect_kept_files(const fs::path& home, Store& store, uint64_t least_days, bool is_trial) {
  std::set<std::string> unwanted;
  std::error_code problem;
  for (const fs::directory_entry& entry : fs::directory_iterator(home / captures, problem)) {
    // One that is locked is still being filled.
    if (process::lock_folder(entry.path())) unwanted.insert(entry.path().filename());
  }
  if (unwanted.empty()) return 0;
  const std::string mark = fmt::format("/{}/", captures);
  for (const std::string& id : store.lasting_ids(least_days)) {
    const std::optional<Evidence> evidence = store.find(id);
    const std::string text = evidence ? json_text(evidence->record()) : "";
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1))
      unwanted.erase(text.substr(at + mark.size(), name_digits));
  }
  uint64_t bytes = 0;
  for (const std::string& name : unwanted) {
    for (const FolderItem& item : walk_folder(home / captures / name, SIZE_MAX)) bytes += item.version.size;
    if (!is_trial) process::remove_tree(home / captures / name);
  }
  return bytes;
}

}  // namespace rea
