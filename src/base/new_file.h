#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/descriptor.h"

namespace rea {

// A file for the user, which appears whole and on the disk, or not at all. Every failure throws, with the cause.
class NewFile {
 public:
  NewFile(const std::filesystem::path& path, bool may_replace);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  // With neither of these, only its owner can read it.
  void keep_owner_and_mode();
  void use_usual_mode();

  void write(std::string_view text);
  // `last_check` may throw to leave the path as it is.
  void finish(const std::function<void()>& last_check = [] {});
  uint64_t size() const { return size_; }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  bool may_replace_;
  std::string temporary_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace rea
