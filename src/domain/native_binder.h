#pragma once

// Joins native programs as a loader would: an import leads to the library that exports it.

#include "domain/program_set.h"

namespace rea {

class NativeBinder {
 public:
  explicit NativeBinder(ProgramSet& programs) : programs_(programs) {}

  std::vector<Definition> definitions_of(size_t importer, const std::string& name);
  // The other programs that import what `node` is: an export, or an import that no member supplies.
  std::vector<Importer> importers_of(Node node);
  // Each version of it, through any forwarding to another DLL.
  std::vector<Definition> exports_named(size_t library, std::string name, Confidence confidence);
  // The program and then its libraries, breadth first, as a loader looks for a name.
  const std::vector<size_t>& needed_by(size_t program);
  bool was_used() const { return !needed_.empty(); }

 private:
  std::optional<size_t> library_named(std::string_view name, size_t importer);
  std::optional<std::pair<size_t, Confidence>> supplier_of(size_t importer, const std::string& name);

  ProgramSet& programs_;
  std::map<size_t, std::vector<size_t>> needed_;
};

}  // namespace rea
