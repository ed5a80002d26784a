#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"

struct sqlite3;

namespace rea {

// One SQLite file that other processes share. Every failure is `workspace_unavailable`. Not for two threads at once.
class Database {
 public:
  using Value = std::variant<std::string_view, Bytes, uint64_t>;
  using Row = std::vector<std::string>;

  // `migrations[n]` takes a file from format n to n + 1. A file of a later format is refused, untouched.
  Database(std::filesystem::path path, std::span<const char* const> migrations);

  std::vector<Row> query(const std::string& sql, std::initializer_list<Value> values = {});
  // All of `work` is stored, or none. One that is inside another is part of it.
  enum class Mode : uint8_t { read, write, write_to_disk };
  void transaction(Mode mode, const std::function<void()>& work);

 private:
  size_t format_version();
  void run_script(const std::string& sql);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace rea
