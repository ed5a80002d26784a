#pragma once

// What Linux writes of a process in the notes of its core file.

#include <optional>
#include <string>
#include <vector>

#include "domain/details.h"
#include "native/load/elf/file.h"

namespace rea::native {

// All the mappings of one file, from that of its first page on.
struct CoreModule {
  std::string_view path;
  AddressRange range;
};

struct CoreNotes {
  Crash crash;
  std::vector<CoreThread> threads;  // the one that got the signal first
  std::vector<CoreModule> modules;  // in address order
  std::string_view program_name;    // its first 15 bytes
  std::optional<Address> entry;

  const CoreModule* module_at(Address address) const;
};

CoreNotes read_core_notes(const elf::File& file, Gaps& gaps);

}  // namespace rea::native
