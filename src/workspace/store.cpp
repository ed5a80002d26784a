#include "workspace/store.h"

#include <fmt/core.h>
#include <zstd.h>

#include <array>

#include "base/error.h"
#include "base/reflect.h"
#include "workspace/settings.h"

namespace rea {
namespace {

// A released step is never edited: add another.
constexpr std::array migrations{
    R"(CREATE TABLE evidence (
         id TEXT NOT NULL UNIQUE,
         operation TEXT NOT NULL,
         subject_sha256 TEXT,
         retained_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
         is_kept INTEGER NOT NULL DEFAULT FALSE,  -- from collection
         is_imported INTEGER NOT NULL DEFAULT FALSE,
         links TEXT NOT NULL,  -- ids, with a space between
         record BLOB NOT NULL);  -- JSON in one Zstandard frame, with its checksum
       CREATE TABLE unknowns (
         id TEXT NOT NULL,
         revision INTEGER NOT NULL,
         recorded_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
         record TEXT NOT NULL,
         UNIQUE (id, revision));
       CREATE TABLE annotation_batches (
         subject TEXT NOT NULL,
         number INTEGER NOT NULL,
         digest TEXT NOT NULL,
         undone_to INTEGER NOT NULL,  -- the batch whose entries an undo brings back
         recorded_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
         UNIQUE (subject, number));
       CREATE TABLE annotations (
         subject TEXT NOT NULL,
         key TEXT NOT NULL,
         batch INTEGER NOT NULL,
         entry TEXT NOT NULL,  -- JSON, which is null where the batch removed it
         PRIMARY KEY (subject, key, batch)) WITHOUT ROWID;
       CREATE TABLE obligations (
         ledger TEXT NOT NULL,
         name TEXT NOT NULL,
         record TEXT NOT NULL,
         UNIQUE (ledger, name));
       CREATE TABLE pseudocode_checks (
         function TEXT PRIMARY KEY,  -- the target's digest, the profile's, and the entry
         evidence_id TEXT NOT NULL);
       CREATE TABLE refutations (
         subject TEXT NOT NULL,
         function TEXT NOT NULL,
         evidence_id TEXT NOT NULL,
         UNIQUE (subject, function, evidence_id));
       CREATE INDEX evidence_by_operation ON evidence (operation);
       CREATE INDEX evidence_by_subject ON evidence (subject_sha256))",
};

constexpr std::string_view is_unwanted = "NOT is_kept AND (?1 = 0 OR julianday(retained_at) <= julianday() - ?1)";

std::string compressed(const std::string& text) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size());
  if (ZSTD_isError(size) != 0) throw Error(ErrorCode::internal_error, ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::string> decompressed(const std::string& frame) {
  constexpr uint64_t largest = uint64_t{1} << 31;
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > largest) return std::nullopt;
  std::string text(size, '\0');
  if (ZSTD_decompress(text.data(), text.size(), frame.data(), frame.size()) != size) return std::nullopt;
  return text;
}

}  // namespace

bool Store::retain(const Evidence& evidence, Origin origin) {
  const auto stored = query("SELECT record, is_imported FROM evidence WHERE id = ?", {evidence.id()});
  if (!stored.empty() && decompressed(stored[0][0])) {
    if (origin == Origin::made_here && stored[0][1] == "1")
      query("UPDATE evidence SET is_imported = FALSE WHERE id = ?", {evidence.id()});
    return false;
  }
  query(
      "INSERT INTO evidence (id, operation, subject_sha256, is_imported, links, record) "
      "VALUES (?, ?, nullif(?, ''), ?, ?, ?) "
      "ON CONFLICT (id) DO UPDATE SET record = excluded.record, is_imported = excluded.is_imported",
      {evidence.id(), evidence.operation(), evidence.subject_sha256(), uint64_t{origin == Origin::imported},
       joined(evidence.question().links, " "), as_bytes(compressed(json_text(evidence.record())))});
  return true;
}

bool Store::keep(std::string_view id) {
  bool is_there = false;
  transaction([&] {
    for (std::vector<std::string> pending{std::string(id)}; !pending.empty();) {
      const auto rows =
          query("UPDATE evidence SET is_kept = TRUE WHERE id = ? AND NOT is_kept RETURNING links", {pending.back()});
      pending.pop_back();
      for (const std::string_view link : rows.empty() ? std::vector<std::string_view>() : split(rows[0][0], ' '))
        pending.emplace_back(link);
    }
    is_there = has(id);
  });
  return is_there;
}

std::vector<std::string> Store::ids(std::string_view operation, std::string_view subject_sha256) {
  std::vector<std::string> found;
  for (auto& row :
       query(fmt::format("SELECT id FROM evidence WHERE ?1 = {} AND ?2 = {} ORDER BY rowid",
                         operation.empty() ? "''" : "operation", subject_sha256.empty() ? "''" : "subject_sha256"),
             {operation, subject_sha256}))
    found.push_back(std::move(row[0]));
  return found;
}

std::vector<std::string> Store::lasting_ids(uint64_t least_days) {
  std::vector<std::string> ids;
  for (auto& row : query(fmt::format("SELECT id FROM evidence WHERE NOT ({})", is_unwanted), {least_days}))
    ids.push_back(std::move(row[0]));
  return ids;
}

Store::Collected Store::collect(uint64_t least_days, bool is_trial) {
  const std::string unwanted = fmt::format("FROM evidence WHERE {}", is_unwanted);
  Collected collected;
  transaction([&] {
    const auto totals = query("SELECT count(*), coalesce(sum(length(record)), 0) " + unwanted, {least_days})[0];
    collected = {std::stoull(totals[0]),
                 std::stoull(query("SELECT count(*) FROM evidence")[0][0]) - std::stoull(totals[0]),
                 std::stoull(totals[1])};
    if (!is_trial) query("DELETE " + unwanted, {least_days});
  });
  if (is_trial) return collected;
  query("PRAGMA incremental_vacuum");
  query("PRAGMA wal_checkpoint(TRUNCATE)");
  return collected;
}

std::optional<Evidence> Store::find(std::string_view id) {
  const auto rows = query("SELECT record FROM evidence WHERE id = ?", {id});
  const std::optional<std::string> text = rows.empty() ? std::nullopt : decompressed(rows[0][0]);
  return text ? std::optional(Evidence(parse_json(*text, "a stored record"))) : std::nullopt;
}

std::string Store::whole_id(std::string_view table, std::string_view kind, std::string_view prefix) {
  const bool is_evidence = table == "evidence";
  std::string start = lowercase(trimmed(prefix));
  if (!start.starts_with(kind)) start.insert(0, kind);
  if (start.size() == kind.size() || start.find_first_not_of("0123456789abcdef", kind.size()) != std::string::npos) {
    throw Error(ErrorCode::invalid_request,
                fmt::format("{} is no {} id", in_quotes(prefix), is_evidence ? "Evidence" : "unknown's"),
                fmt::format("Give {} and the hex digits that a reply showed.", kind));
  }
  std::vector<std::string> ids;
  for (auto& row :
       query(fmt::format("SELECT DISTINCT id FROM {} WHERE id >= ?1 AND id < ?1 || 'g' ORDER BY id LIMIT 5", table),
             {start}))
    ids.push_back(std::move(row[0]));
  if (ids.size() > 1) {
    throw Error(ErrorCode::ambiguous, "several records start with " + start, "Give more digits of the id.")
        .with("candidate_ids", to_json(ids));
  }
  if (ids.empty()) {
    throw Error(ErrorCode::not_found, "this workspace has no record " + start,
                "Check the id and REA_HOME, or make the first call again.");
  }
  return ids[0];
}

Evidence Store::get(std::string_view prefix) {
  const std::string id = whole_id("evidence", "ev_", prefix);
  std::optional<Evidence> evidence = find(id);
  if (!evidence) {
    throw Error(ErrorCode::evidence_integrity_mismatch, fmt::format("the stored record {} is damaged", id),
                "Make the call that gave it again, which replaces it.");
  }
  return std::move(*evidence);
}

Evidence Store::viewed(Evidence evidence) {
  while (evidence.operation() == "inspect_analysis_view" && !evidence.question().links.empty())
    evidence = get(evidence.question().links[0]);
  return evidence;
}

Database& Store::database() {
  if (!database_) {
    make_private_folder(home_);
    database_.emplace(home_ / "workspace.sqlite", migrations);
  }
  return *database_;
}

std::vector<Database::Row> Store::query(const std::string& sql, std::initializer_list<Database::Value> values) {
  const std::lock_guard lock(mutex_);
  return database().query(sql, values);
}

void Store::transaction(const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  database().transaction(Database::Mode::write_to_disk, work);
}

void Store::read_at_once(const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  database().transaction(Database::Mode::read, work);
}

}  // namespace rea
