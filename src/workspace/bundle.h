#pragma once

// A bundle is one JSON object: {format_version, records, unknowns, annotations}. A snapshot is a bundle too.

#include <map>

#include "base/new_file.h"
#include "domain/evidence.h"

namespace rea {

struct Bundle {
  std::map<std::string, Evidence> records;            // by id
  std::map<std::string, std::vector<Json>> unknowns;  // the revisions of each, by id
  std::map<std::string, JsonObject> annotations;      // the entries of each target
  std::string sha256;                                 // of the file
  bool is_own = true;                                 // and not REA's

  // Recomputes every id and digest. Throws, naming the record or the version, unless all of it is sound.
  static Bundle read(const std::filesystem::path& path);
};

// Takes one record at a time, so that a workspace need not fit in memory.
class BundleWriter {
 public:
  BundleWriter(const std::filesystem::path& path, bool may_replace);

  void add(const Evidence& record);
  // Adds the unknowns and the annotations of `rest`, and gives the size of the file.
  uint64_t finish(const Bundle& rest);

 private:
  void add_element(const Json& element);

  NewFile file_;
  bool is_first_ = true;
};

}  // namespace rea
