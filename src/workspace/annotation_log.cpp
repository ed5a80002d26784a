#include "workspace/annotation_log.h"

#include "base/error.h"
#include "workspace/batch_order.h"

namespace rea {

AnnotationLog::Revision AnnotationLog::numbered(const std::string& subject, uint64_t number) {
  const auto rows = store_.query(
      "SELECT number, digest, undone_to FROM annotation_batches WHERE subject = ? AND number <= ? ORDER BY number DESC "
      "LIMIT 1",
      {subject, number});
  return rows.empty() ? Revision{subject}
                      : Revision{subject, std::stoull(rows[0][0]), rows[0][1], std::stoull(rows[0][2])};
}

AnnotationLog::Revision AnnotationLog::latest(const std::string& subject) { return numbered(subject, INT64_MAX); }

AnnotationLog::Revision AnnotationLog::with_digest(const std::string& subject, std::string_view digest) {
  const auto rows =
      store_.query("SELECT number FROM annotation_batches WHERE subject = ? AND digest = ?", {subject, digest});
  return numbered(subject, rows.empty() ? 0 : std::stoull(rows[0][0]));
}

JsonObject AnnotationLog::entries(const Revision& revision) {
  JsonObject found;
  if (revision.number == 0) return found;
  // SQLite takes the other columns from the row that has the maximum.
  for (const auto& row :
       store_.query("SELECT key, entry, max(batch) FROM annotations WHERE subject = ? AND batch <= ? GROUP BY key",
                    {revision.subject, revision.number})) {
    if (Json entry = parse_json(row[1], "a stored annotation"); !entry.is_null()) found[row[0]] = std::move(entry);
  }
  return found;
}

std::vector<std::string> AnnotationLog::subjects() {
  std::vector<std::string> found;
  for (auto& row : store_.query("SELECT DISTINCT subject FROM annotation_batches ORDER BY subject"))
    found.push_back(std::move(row[0]));
  return found;
}

std::string AnnotationLog::batch_count() { return store_.query("SELECT max(rowid) FROM annotation_batches")[0][0]; }

AnnotationLog::Revision AnnotationLog::append(const Revision& base, const JsonObject& changes, uint64_t undone_to) {
  Revision next{base.subject, base.number + 1, "", undone_to};
  for (const auto& [key, entry] : changes)
    store_.query("INSERT INTO annotations VALUES (?, ?, ?, ?)",
                 {next.subject, std::string_view(key), next.number, json_text(entry)});
  if (JsonObject all = entries(next); !all.empty()) next.digest = json_digest(std::move(all));
  store_.query("INSERT INTO annotation_batches (subject, number, digest, undone_to) VALUES (?, ?, ?, ?)",
               {next.subject, next.number, next.digest, next.undone_to});
  return next;
}

std::optional<AnnotationLog::Revision> AnnotationLog::commit(const Revision& base, const JsonObject& changes,
                                                             bool undoes) {
  std::optional<Revision> next;
  store_.transaction([&] {
    if (latest(base.subject).number == base.number)
      next = changes.empty() ? base : append(base, changes, undoes ? before(base).undone_to : base.number);
  });
  return next;
}

AnnotationLog::Revision AnnotationLog::before(const Revision& revision) {
  Revision earlier = numbered(revision.subject, revision.undone_to);
  if (earlier.digest == revision.digest)
    throw Error(ErrorCode::not_found, "there is no batch to undo", "No annotation of this target stands.");
  return earlier;
}

uint64_t standing_batch_order(Store& store, const AnnotationLog::Revision& revision) {
  if (revision.number == 0 || (revision.undone_to == 0 && revision.digest.empty())) return 0;
  const auto rows = store.query("SELECT rowid FROM annotation_batches WHERE subject = ? AND number = ?",
                                {revision.subject, revision.undone_to + 1});
  return rows.empty() ? 0 : std::stoull(rows[0][0]);
}

}  // namespace rea
