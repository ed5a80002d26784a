#include <sqlite3.h>

#include "base/text.h"
#include "containers/documents/documents.h"

namespace rea::containers {

void read_sqlite_schema(Bytes bytes, Lines& lines) {
  // SQLite opens a database in memory only if it is not marked as having a write-ahead log.
  constexpr size_t journal_mode_at = 18;
  const bool has_log = has_at(bytes, journal_mode_at, "\2\2");
  Buffer copy;
  if (has_log) {
    copy.append(bytes.first(journal_mode_at));
    copy.append(as_bytes("\1\1"));
    copy.append(bytes.subspan(journal_mode_at + 2));
  }
  const Content file = has_log ? copy.finish() : Content{bytes};

  sqlite3* handle = nullptr;
  sqlite3_open(":memory:", &handle);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(handle, sqlite3_close);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  const auto size = std::ssize(file.bytes);
  sqlite3_deserialize(handle, "main", const_cast<uint8_t*>(file.bytes.data()), size, size, SQLITE_DESERIALIZE_READONLY);

  sqlite3_stmt* query = nullptr;
  int status =
      sqlite3_prepare_v2(handle, "SELECT sql || ';' FROM sqlite_master WHERE sql IS NOT NULL", -1, &query, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(query, sqlite3_finalize);
  while (query != nullptr && (status = sqlite3_step(query)) == SQLITE_ROW) {
    const Bytes text(sqlite3_column_text(query, 0), sqlite3_column_bytes(query, 0));
    for (const std::string_view line : split(as_text(text), '\n')) lines.add(std::string(line));
  }
  if (status != SQLITE_DONE) throw damaged(std::string("SQLite: ") + sqlite3_errmsg(handle));
  if (has_log) throw damaged("it keeps a write-ahead log, and changes that are only in that were not read");
}

}  // namespace rea::containers
