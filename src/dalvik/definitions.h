#pragma once

// What one DEX file defines.

#include "dalvik/dex_file.h"

namespace rea::dalvik {

struct DefinedClass : ClassDefinition {
  AddressRange row;
  ClassMembers declared;
};

struct DefinedMethod : Member {
  // Its first instruction. Where it has none, or an earlier method has the same code, its row in method_ids.
  Address entry;
  AddressRange instructions;  // empty if there are none to read
  uint32_t owner = 0;         // among the classes
};

struct Definitions {
  explicit Definitions(const DexFile& dex);

  const DefinedMethod* method_at(Address entry) const;

  std::vector<DefinedClass> classes;
  std::vector<DefinedMethod> methods;    // in order of entry
  std::vector<uint32_t> initial_values;  // for each field, the offset of its value or zero
  std::vector<std::string> gaps;
};

}  // namespace rea::dalvik
