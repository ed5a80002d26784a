#pragma once

// Files that hold no code and no members, as lines that can be read.

#include <functional>
#include <string>
#include <vector>

#include "containers/content.h"

namespace rea::containers {

class Lines {
 public:
  // Throws `unsupported_target` past the limit on their size.
  void add(std::string_view line);
  std::vector<std::string> lines;

 private:
  uint64_t size_ = 0;
};

// Each throws `unsupported_target` at damage, and what it added until then is kept.
// One line for each value: `CFBundleURLTypes[0].CFBundleURLName = "example"`.
void read_property_list(Bytes bytes, Lines& lines);
void read_sqlite_schema(Bytes bytes, Lines& lines);
void read_device_tree(Bytes bytes, Lines& lines);

struct Document {
  std::vector<std::string> lines;
  std::vector<std::string> gaps;
};

// Nothing for any other kind of file.
std::optional<Document> read_document(std::string_view kind, const std::function<Content()>& read);

}  // namespace rea::containers
