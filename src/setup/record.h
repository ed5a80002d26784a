#pragma once

#include <filesystem>
#include <optional>

#include "base/descriptor.h"
#include "base/reflect.h"

namespace rea::setup {

// What setup did to one file.
struct Receipt {
  std::string path;                     // with links followed
  std::string table;                    // that holds the entry; empty for a skill
  std::optional<std::string> original;  // the name of the backup; none if setup made the file
  std::string written;                  // the SHA-256 of bytes that differ from the original by setup's work alone
  std::string command;
  int64_t time_ms = 0;    // since 1970
  bool replaced = false;  // another server of the same name, which is in the original
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (path, table, original, written, command, time_ms, replaced))

// REA_HOME/setup, which holds the receipts and the backups.
class Record {
 public:
  // A damaged one counts as lost. Throws `workspace_unavailable` for one of a later format.
  explicit Record(const std::filesystem::path& workspace);
  // Held by whoever saves, from before reading.
  static Descriptor lock(const std::filesystem::path& workspace);
  void save() const;

  std::optional<Receipt> find(const std::filesystem::path& file, std::string_view table) const;
  void put(const Receipt& receipt);
  void forget(const std::filesystem::path& file, std::string_view table);

  // Notes those that must be made for this file.
  void note_missing_folders(const std::filesystem::path& file);
  // Removes those above this file that setup made and that are empty.
  void remove_own_folders(const std::filesystem::path& file);

  static std::string backup_name(const std::filesystem::path& file, std::string_view bytes);
  std::filesystem::path back_up(const std::filesystem::path& file, const std::string& bytes) const;
  // Nothing if the backup is gone or damaged.
  std::optional<std::string> original_of(const Receipt& receipt) const;
  // Unless a receipt names it.
  void discard_backup(const std::string& name) const;

 private:
  std::filesystem::path folder_;
  std::vector<Receipt> receipts_;
  std::vector<std::string> made_folders_;
};

}  // namespace rea::setup
