#pragma once

#include <filesystem>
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

  void write(std::string_view text);
  void finish();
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
