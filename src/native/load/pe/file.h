#pragma once

// A PE32 or PE32+ file's headers.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "native/load/damage.h"

namespace rea::native::pe {

enum class Directory : uint8_t {
  exports = 0,
  imports = 1,
  exceptions = 3,
  certificates = 4,
  relocations = 5,
  debug = 6,
  tls = 9,
  load_config = 10,
  import_addresses = 12,
  delay_imports = 13,
  clr = 14,
};

// The gap of a file with a CLI header, for whoever reads that code to take back.
inline constexpr std::string_view unread_managed_code = "this is a .NET assembly, and its managed code is not read";

struct SectionHeader {
  std::string_view name;
  uint32_t memory_size = 0;
  uint32_t rva = 0;
  uint32_t file_size = 0;
  uint32_t offset = 0;
  uint32_t flags = 0;
};

// What ties a program to its PDB.
struct CodeView {
  std::string id;
  std::string_view path;
};

// The fields of the load configuration that are read; zero where the file has none.
struct LoadConfig {
  Address security_cookie;
  Address handlers;  // RVAs of the exception handlers of 32-bit code
  uint64_t handler_count = 0;
  Address call_targets;  // RVAs that Control Flow Guard allows, each followed by flags
  uint64_t call_target_count = 0;
  size_t call_target_size = 4;
};

struct File {
  explicit File(Bytes file);

  Bytes bytes;
  Bytes dos_stub;  // all that precedes the PE signature
  uint16_t machine = 0;
  uint16_t characteristics = 0;
  size_t word_size = 8;
  std::array<uint8_t, 2> linker_version{};
  uint32_t entry_rva = 0;
  Address base;
  uint32_t section_alignment = 0;
  uint32_t headers_size = 0;
  uint16_t subsystem = 0;
  uint16_t dll_characteristics = 0;
  std::array<AddressRange, 16> directories{};
  std::vector<SectionHeader> sections;
  Bytes symbols;  // the COFF table, which GNU and Go linkers keep
  Bytes symbol_names;
  Gaps gaps;

  // Empty where the file has none.
  AddressRange directory(Directory which) const { return directories.at(static_cast<size_t>(which)); }
  // From the address to the end of its section in the file.
  Bytes mapped(Address address) const;
  Bytes contents(const SectionHeader& section) const;
  std::optional<CodeView> code_view() const;
  LoadConfig load_config() const;
};

// A PDB's GUID and age, spelled as symbol servers spell them.
std::string pdb_id(Bytes guid, uint32_t age);

std::string machine_name(uint16_t machine);

}  // namespace rea::native::pe
