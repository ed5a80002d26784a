#include "setup/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/new_file.h"
#include "setup/user_files.h"
#include "workspace/settings.h"

namespace rea::setup {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t format_version = 1;

void write_private_file(const fs::path& path, std::string_view bytes) {
  make_private_folder(path.parent_path());
  NewFile file(path, true);
  file.write(bytes);
  file.finish();
}

// Paths are compared as JSON holds them.
auto is_for(const fs::path& file, std::string_view table) {
  return [path = valid_utf8(resolved(file).native()), table](const Receipt& receipt) {
    return valid_utf8(receipt.path) == path && receipt.table == table;
  };
}

}  // namespace

Record::Record(const fs::path& workspace) : folder_(workspace / "setup") {
  const fs::path path = folder_ / "record.json";
  uint64_t found = format_version;
  try {
    const Json saved = parse_json(read_bytes(path).value_or(""), "the record");
    found = from_json<uint64_t>(saved.at("format_version"));
    receipts_ = from_json<std::vector<Receipt>>(saved.at("files"));
    made_folders_ = from_json<std::vector<std::string>>(saved.at("folders"));
  } catch (const std::exception&) {
    receipts_.clear();
  }
  if (found > format_version)
    throw Error(
        ErrorCode::workspace_unavailable,
        fmt::format("{} has format version {}, and this rea reads up to {}", path.string(), found, format_version),
        "Upgrade rea.");
}

Descriptor Record::lock(const fs::path& workspace) {
  const fs::path folder = workspace / "setup";
  make_private_folder(folder);
  Descriptor held(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!held || flock(held.get(), LOCK_EX) != 0)
    throw Error(ErrorCode::workspace_unavailable, with_errno("cannot lock " + folder.string()));
  return held;
}

void Record::save() const {
  const JsonObject saved{
      {"format_version", format_version}, {"files", to_json(receipts_)}, {"folders", to_json(made_folders_)}};
  write_private_file(folder_ / "record.json", json_text(saved) + '\n');
}

std::optional<Receipt> Record::find(const fs::path& file, std::string_view table) const {
  const auto found = std::ranges::find_if(receipts_, is_for(file, table));
  return found != receipts_.end() ? std::optional(*found) : std::nullopt;
}

void Record::put(const Receipt& receipt) {
  forget(receipt.path, receipt.table);
  receipts_.push_back(receipt);
}

void Record::forget(const fs::path& file, std::string_view table) { std::erase_if(receipts_, is_for(file, table)); }

void Record::note_missing_folders(const fs::path& file) {
  for (fs::path folder = file.parent_path(); !is_there(folder); folder = folder.parent_path()) {
    if (std::ranges::count(made_folders_, folder.native()) == 0) made_folders_.push_back(folder);
  }
}

void Record::remove_own_folders(const fs::path& file) {
  for (fs::path folder = file.parent_path(); std::ranges::count(made_folders_, folder.native()) != 0;
       folder = folder.parent_path()) {
    if (rmdir(folder.c_str()) != 0 && errno != ENOENT) return;
    std::erase(made_folders_, folder.native());
  }
}

std::string Record::backup_name(const fs::path& file, std::string_view bytes) {
  return sha256(as_bytes(bytes)).substr(0, 16) + '-' + valid_utf8(file.filename().native());
}

fs::path Record::back_up(const fs::path& file, const std::string& bytes) const {
  fs::path copy = folder_ / "backups" / backup_name(file, bytes);
  write_private_file(copy, bytes);
  return copy;
}

std::optional<std::string> Record::original_of(const Receipt& receipt) const {
  if (!receipt.original) return std::nullopt;
  std::optional<std::string> bytes = read_bytes(folder_ / "backups" / *receipt.original);
  return bytes && backup_name(receipt.path, *bytes) == receipt.original ? bytes : std::nullopt;
}

void Record::discard_backup(const std::string& name) const {
  if (std::ranges::count(receipts_, name, &Receipt::original) == 0) unlink((folder_ / "backups" / name).c_str());
}

}  // namespace rea::setup
