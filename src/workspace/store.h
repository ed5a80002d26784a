#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "domain/evidence.h"
#include "workspace/database.h"

namespace rea {

// The user's data, in REA_HOME/workspace.sqlite. The file is opened when first needed. Threads may share it.
class Store {
 public:
  explicit Store(std::filesystem::path home) : home_(std::move(home)) {}

  enum class Origin : uint8_t { made_here, imported };
  // A record that is there already stays as it is, unless it is damaged. False if it was.
  bool retain(const Evidence& evidence, Origin origin = Origin::made_here);
  // Whether it came in a bundle or a snapshot, and no call here has given the same since.
  bool is_imported(std::string_view id) {
    return !query("SELECT 1 FROM evidence WHERE id = ? AND is_imported", {id}).empty();
  }
  // Keeps a record from collection, and all that it links to. False if it is not there.
  bool keep(std::string_view id);
  // Intact or not.
  bool has(std::string_view id) { return !query("SELECT 1 FROM evidence WHERE id = ?", {id}).empty(); }
  // Nothing if no intact record has this whole id.
  std::optional<Evidence> find(std::string_view id);
  // By any unique prefix of its id. Throws `not_found` or `ambiguous`.
  Evidence get(std::string_view prefix);
  // The record that a view is of, or else the same one.
  Evidence viewed(Evidence evidence);
  // In the order of retaining. An empty filter matches all.
  std::vector<std::string> ids(std::string_view operation, std::string_view subject_sha256);

  struct Collected {
    uint64_t removed = 0;
    uint64_t kept = 0;
    uint64_t bytes = 0;  // of the records removed
  };
  // Removes the records that are not kept and are at least this old.
  Collected collect(uint64_t least_days, bool is_trial);
  // Those that it leaves.
  std::vector<std::string> lasting_ids(uint64_t least_days);

  // For the ledger and the annotations, which have tables here too.
  std::vector<Database::Row> query(const std::string& sql, std::initializer_list<Database::Value> values = {});
  // All of `work` is on the disk, or none. No other thread or process writes meanwhile. These may nest.
  void transaction(const std::function<void()>& work);
  // `work` sees the store as it was at one moment.
  void read_at_once(const std::function<void()>& work);
  // The one id of `table` that starts so. `kind` is "ev_" or "unk_".
  std::string whole_id(std::string_view table, std::string_view kind, std::string_view prefix);

 private:
  Database& database();

  std::filesystem::path home_;
  std::recursive_mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace rea
