#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "native/load/damage.h"
#include "native/load/debug/dwarf_sections.h"
#include "native/load/load.h"

namespace rea::native {

class Decoder;

// One file's parsed headers. A format supplies what only it knows; what formats share is done above it.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  virtual Format format() const = 0;
  virtual std::string architecture() const = 0;
  virtual std::optional<std::string> build_id() const = 0;
  // As Identity::debug_paths.
  virtual std::vector<std::string> debug_paths() const = 0;
  // Whether `other`, of the same format, holds the debug information of this very build.
  virtual bool is_described_by(const FormatReader& other, Bytes other_file) const = 0;

  // Fills in all but `unknown_slots` and `reader`. Entries may repeat, or lie outside the code.
  virtual void map(Image& image) = 0;
  virtual void describe(const Image& image, Overview& overview) const = 0;
  virtual void add_code_tables(const Image& image, CodeTables& tables) const = 0;
  // In any order, and not demangled.
  virtual void add_symbols(const Image& image, Names& names) const = 0;
  virtual DwarfSections dwarf_sections(Gaps& gaps) const = 0;

  // Where the meaning of an instruction depends on the image that holds it.
  std::shared_ptr<const Decoder> decoder;
};

// Throws `unsupported_target` if the file is of no native format, or its first header is unreadable.
std::unique_ptr<FormatReader> open_reader(Bytes file);

std::unique_ptr<FormatReader> open_elf(Bytes file);
std::unique_ptr<FormatReader> open_pe(Bytes file);
std::unique_ptr<FormatReader> open_mach_o(Bytes file);
std::unique_ptr<FormatReader> open_dos(Bytes file);
// Of a file that starts with MZ.
bool is_dos(Bytes file);

// The last part of a path that the file names, if it is safe to look for beside the file.
std::optional<std::string> plain_file_name(std::string_view path);

}  // namespace rea::native
