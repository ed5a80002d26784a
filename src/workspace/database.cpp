#include "workspace/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "base/error.h"

namespace rea {
namespace {

constexpr int busy_milliseconds = 20'000;

// Preparing a statement costs more than running it, so each stays with its connection. There are a few dozen.
sqlite3_stmt* statement_for(sqlite3* connection, const std::string& sql) {
  sqlite3_stmt* statement = sqlite3_next_stmt(connection, nullptr);
  while (statement != nullptr && sql != sqlite3_sql(statement)) statement = sqlite3_next_stmt(connection, statement);
  if (statement == nullptr) sqlite3_prepare_v2(connection, sql.c_str(), -1, &statement, nullptr);
  return statement;
}

void make_ready(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

int close_connection(sqlite3* connection) {
  while (sqlite3_stmt* statement = sqlite3_next_stmt(connection, nullptr)) sqlite3_finalize(statement);
  return sqlite3_close(connection);
}

}  // namespace

Database::Database(std::filesystem::path path, std::span<const char* const> migrations)
    : path_(std::move(path)), connection_(nullptr, close_connection) {
  // SQLite would let others read a new file. It gives its journals the mode of this one.
  mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  sqlite3* connection = nullptr;
  const int status = sqlite3_open(path_.c_str(), &connection);
  connection_.reset(connection);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(connection, busy_milliseconds);
  // A commit survives a killed process. A power cut may undo the last ones, but none that was written to disk.
  run_script("PRAGMA synchronous = NORMAL");

  const size_t found = format_version();
  if (found == migrations.size()) return;
  if (found > migrations.size()) {
    throw Error(
        ErrorCode::workspace_unavailable,
        fmt::format("{} has format version {}, and this rea reads up to {}", path_.string(), found, migrations.size()),
        "Upgrade rea, or set REA_HOME to another folder.");
  }
  // This lets space be given back with no room for a copy of the file. It takes effect only in a new one.
  if (found == 0) sqlite3_exec(connection, "PRAGMA auto_vacuum = INCREMENTAL", nullptr, nullptr, nullptr);
  // Processes that race to change the journal mode are refused at once, without the busy timeout.
  for (int waited = 0; sqlite3_exec(connection, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr) != SQLITE_OK;) {
    if (sqlite3_errcode(connection) != SQLITE_BUSY || waited > busy_milliseconds) fail();
    waited += sqlite3_sleep(5);
  }
  transaction(Mode::write, [&] {
    for (size_t version = format_version(); version < migrations.size(); ++version) {
      run_script(fmt::format("{}; PRAGMA user_version = {}", migrations[version], version + 1));
    }
  });
}

std::vector<Database::Row> Database::query(const std::string& sql, std::initializer_list<Value> values) {
  sqlite3_stmt* statement = statement_for(connection_.get(), sql);
  if (statement == nullptr) fail();
  const std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> in_use(statement, make_ready);
  int number = 0;
  for (const Value& value : values) {
    if (const uint64_t* integer = std::get_if<uint64_t>(&value)) {
      if (sqlite3_bind_int64(statement, ++number, static_cast<int64_t>(*integer)) != SQLITE_OK) fail();
      continue;
    }
    const Bytes* blob = std::get_if<Bytes>(&value);
    const std::string_view text = blob != nullptr ? as_text(*blob) : std::get<std::string_view>(value);
    const int status = blob != nullptr
                           ? sqlite3_bind_blob64(statement, ++number, text.data(), text.size(), SQLITE_STATIC)
                           : sqlite3_bind_text64(statement, ++number, text.empty() ? "" : text.data(), text.size(),
                                                 SQLITE_STATIC, SQLITE_UTF8);
    if (status != SQLITE_OK) fail();
  }
  std::vector<Row> rows;
  for (int status = sqlite3_step(statement); status != SQLITE_DONE; status = sqlite3_step(statement)) {
    if (status != SQLITE_ROW) fail();
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* content = static_cast<const char*>(sqlite3_column_blob(statement, column));
      row.emplace_back(content, content + sqlite3_column_bytes(statement, column));
    }
  }
  return rows;
}

void Database::transaction(Mode mode, const std::function<void()>& work) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) return work();
  run_script(mode == Mode::read    ? "BEGIN"
             : mode == Mode::write ? "BEGIN IMMEDIATE"
                                   : "PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
  try {
    work();
    run_script("COMMIT; PRAGMA synchronous = NORMAL");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK; PRAGMA synchronous = NORMAL", nullptr, nullptr, nullptr);
    throw;
  }
}

size_t Database::format_version() { return std::stoul(query("PRAGMA user_version").at(0).at(0)); }

void Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::fail() const {
  const int code = sqlite3_errcode(connection_.get());
  const int detail = sqlite3_extended_errcode(connection_.get());
  const bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  // A quota, or no room for the index of the log, comes as a failure to write.
  const bool is_unwritten = detail == SQLITE_IOERR_WRITE || detail == SQLITE_IOERR_SHMSIZE;
  const bool is_full = code == SQLITE_FULL || is_unwritten;
  throw Error(ErrorCode::workspace_unavailable,
              fmt::format("{}: {}{}", path_.string(), is_full ? "the disk is full" : sqlite3_errmsg(connection_.get()),
                          is_unwritten ? ", over its quota or failing" : ""),
              is_damaged ? "Restore the file, or move it aside to start a new workspace. rea has not changed it."
              : is_full  ? "Free some space, as rea gc does, and call again. What was saved before is intact."
                         : "");
}

}  // namespace rea
