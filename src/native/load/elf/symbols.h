#pragma once

#include <string_view>
#include <vector>

#include "native/load/elf/file.h"
#include "native/load/load.h"

namespace rea::native::elf {

struct Symbol {
  uint32_t name_offset = 0;
  Address address;  // in an object file, within the layout given to its section
  uint64_t size = 0;
  uint32_t section = 0;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t visibility = 0;

  bool is_defined() const { return section != 0; }
};

class SymbolTable {
 public:
  // Found through the dynamic table, which the loader reads too. Either is empty if the file has none.
  static SymbolTable dynamic(const File& file);
  static SymbolTable full(const File& file);

  size_t size() const { return entries_.size() / entry_size(); }
  size_t size_in_bytes() const { return entries_.size(); }
  Bytes names() const { return names_; }
  // Throws `unsupported_target` past the end.
  Symbol operator[](uint64_t index) const;

 private:
  SymbolTable(const File& file, Bytes entries, Bytes names) : file_(&file), entries_(entries), names_(names) {}
  size_t entry_size() const { return file_->word_size == 8 ? 24 : 16; }

  const File* file_;
  Bytes entries_;
  Bytes names_;
  Bytes large_section_indices_;
};

// The libraries that symbol versions name.
class Versions {
 public:
  Versions(const File& file, Gaps& gaps);
  // Empty if the dynamic symbol at that index needs no version.
  std::string_view library_of(uint64_t symbol_index) const;

 private:
  const File* file_;
  Bytes indices_;
  std::map<uint16_t, std::string_view> libraries_;
};

void add_symbols(const File& file, Names& names);

// Whether each of an ARM file's function symbols is of Thumb code.
std::map<Address, bool> instruction_sets(const File& file);

// What mapping symbols mark as data in executable sections.
std::vector<AddressRange> data_in_code(const File& file, const Image& image);

}  // namespace rea::native::elf
