#pragma once

#include <filesystem>
#include <string>

namespace rea {

// "image.bin!usr/bin/httpd": a file or a folder, and a member of it.
struct TargetPath {
  std::filesystem::path given;  // absolute, with its links as the caller named them
  std::string given_member;
  // Canonical. A member of a folder is a file, so it is here and not in `member`.
  std::filesystem::path file;
  std::string member;

  // A file whose own name holds a ! wins over a member. The file need not exist.
  static TargetPath parse(std::string_view target);
  TargetPath inside(std::string_view inner) const;

  std::string canonical() const;
  std::string name() const;
};

}  // namespace rea
