#pragma once

// Shared by the DWARF readers, and by nothing else: it brings in LLVM's headers.

#include <llvm/DebugInfo/DWARF/DWARFContext.h>

#include <unordered_map>

#include "native/load/damage.h"
#include "native/load/debug/debug_types.h"
#include "native/load/image.h"

namespace rea::native {

using llvm::DWARFDie;
namespace dw = llvm::dwarf;

// A definition outside its class or namespace points to the declaration inside.
inline DWARFDie declaration_of(DWARFDie entry) {
  for (const dw::Attribute link : {dw::DW_AT_abstract_origin, dw::DW_AT_specification}) {
    if (const DWARFDie linked = entry.getAttributeValueAsReferencedDie(link)) entry = linked;
  }
  return entry;
}

// The entry itself, or the one further along those links that has the attribute. LLVM would follow any number.
inline DWARFDie holder_of(DWARFDie entry, dw::Attribute attribute) {
  for (const dw::Attribute link : {dw::DW_AT_abstract_origin, dw::DW_AT_specification}) {
    if (entry.find(attribute)) break;
    if (const DWARFDie linked = entry.getAttributeValueAsReferencedDie(link)) entry = linked;
  }
  return entry;
}

// Null if there is none.
inline const char* text_of(DWARFDie entry, dw::Attribute attribute) {
  return dw::toString(holder_of(entry, attribute).find(attribute), nullptr);
}

inline DWARFDie type_of(DWARFDie entry) {
  return holder_of(entry, dw::DW_AT_type).getAttributeValueAsReferencedDie(dw::DW_AT_type);
}

// Describes entries one at a time, and pays for each from the allowance.
class DwarfTypes {
 public:
  DwarfTypes(const Image& image, Allowance& allowance) : image_(image), allowance_(allowance) {}

  DebugVariable variable(DWARFDie entry, int64_t offset = 0);
  DebugTypeId id_of(DWARFDie type);
  DebugType type(DebugTypeId id);
  DebugFunction function(DWARFDie entry);

 private:
  DebugTypeId type_id(DWARFDie holder);
  std::string name_of(DWARFDie entry);
  std::vector<DWARFDie> children_of(DWARFDie entry);
  std::vector<DWARFDie> parameters_of(DWARFDie function);

  void read_base_type(DWARFDie entry, DebugType& type) const;
  void read_record(DWARFDie entry, DebugType& type);
  void read_lengths(DWARFDie entry, DebugType& type);
  void read_enumerators(DWARFDie entry, DebugType& type);
  bool makes_copying_special(DWARFDie method, std::string_view class_name);
  DebugType signature_of(DWARFDie function, const std::vector<DWARFDie>& parameters);

  bool describes_types(llvm::DWARFUnit& unit);
  bool keeps_convention(DWARFDie function, const std::vector<DWARFDie>& parameters, size_t declared_count) const;
  std::optional<int64_t> frame_base_of(DWARFDie function) const;
  std::vector<DebugVariable> locals_of(DWARFDie function);

  const Image& image_;
  Allowance& allowance_;
  std::vector<DWARFDie> types_;  // by number, less one
  std::unordered_map<const llvm::DWARFDebugInfoEntry*, DebugTypeId> type_ids_;
  std::unordered_map<const llvm::DWARFUnit*, bool> units_with_types_;
};

}  // namespace rea::native
