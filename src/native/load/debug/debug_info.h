#pragma once

// Finds a program's debug information, wherever it lies, and reads it in terms that no debug format owns.

#include <memory>
#include <vector>

#include "native/load/debug/debug_types.h"
#include "native/load/format_reader.h"

namespace rea::native {

// Each method adds what it can read, and throws `unsupported_target` where it can go no further.
class DebugSource {
 public:
  virtual ~DebugSource() = default;

  virtual void add_code_ranges(CodeTables& tables) = 0;
  // Not demangled.
  virtual void add_symbols(Names& names) = 0;
  virtual void add_types(std::vector<TypeFacts>& types) = 0;

  // These read only what is asked for, where the format allows.
  virtual std::optional<DebugFunction> function_at(Address entry) = 0;
  virtual void add_globals(std::vector<DebugVariable>& globals) = 0;
  virtual DebugType type(DebugTypeId id) = 0;
};

struct DebugInfo {
  std::vector<std::unique_ptr<DebugSource>> sources;
  std::unique_ptr<FormatReader> separate_file;  // for its symbol table
};

// The image's own debug information, and that of the first of the files that was made for this build.
DebugInfo find_debug_info(const Image& image, DebugFiles files, Gaps& gaps);

// Null if there are no entries.
std::unique_ptr<DebugSource> open_dwarf(const Image& image, DwarfSections sections);

bool is_pdb(Bytes file);
// Null if it was made for another build.
std::unique_ptr<DebugSource> open_pdb(const Image& image, Bytes file);

}  // namespace rea::native
