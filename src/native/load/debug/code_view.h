#pragma once

// The records that a PDB's streams are made of, and those among them that describe types.

#include <functional>
#include <map>

#include "native/load/damage.h"
#include "native/load/debug/debug_types.h"

namespace rea::native {

enum TypeRecord : uint16_t {
  lf_modifier = 0x1001,
  lf_pointer = 0x1002,
  lf_procedure = 0x1008,
  lf_mfunction = 0x1009,
  lf_arglist = 0x1201,
  lf_fieldlist = 0x1203,
  lf_bitfield = 0x1205,
  lf_bclass = 0x1400,
  lf_vbclass = 0x1401,
  lf_ivbclass = 0x1402,
  lf_index = 0x1404,
  lf_vfunctab = 0x1409,
  lf_enumerate = 0x1502,
  lf_array = 0x1503,
  lf_class = 0x1504,
  lf_structure = 0x1505,
  lf_union = 0x1506,
  lf_enum = 0x1507,
  lf_member = 0x150d,
  lf_stmember = 0x150e,
  lf_method = 0x150f,
  lf_nesttype = 0x1510,
  lf_onemethod = 0x1511,
};

// Among the properties of a class, a struct, a union or an enum.
inline constexpr uint16_t is_declaration = 0x80;

using RecordVisitor = std::function<void(uint16_t kind, ByteReader fields)>;
void for_each_record(Bytes bytes, const RecordVisitor& visit);

// A small number, or a tag and then a wider one.
uint64_t numeric_leaf(ByteReader& fields);

bool is_unnamed(std::string_view type_name);

// The types that have numbers below 0x100, and no records.
DebugType built_in_type(uint32_t index);

class CodeViewTypes {
 public:
  CodeViewTypes(std::vector<uint8_t> stream, uint64_t pointer_size);

  DebugType type(DebugTypeId id);

 private:
  // Placed after its kind. Throws `unsupported_target` if there is none.
  std::pair<uint16_t, ByteReader> record(DebugTypeId id) const;

  DebugType tagged_type(uint16_t kind, ByteReader fields);
  DebugType function_type(uint16_t kind, ByteReader fields);
  void read_fields(uint32_t list, DebugType& type);
  void read_field(uint16_t kind, ByteReader& fields, DebugType& type) const;

  std::vector<uint8_t> stream_;
  uint64_t pointer_size_;
  Allowance allowance_;
  uint32_t first_index_ = 0;
  std::vector<std::pair<uint16_t, ByteReader>> records_;
  std::map<std::string_view, DebugTypeId> definitions_;  // by unique name
};

}  // namespace rea::native
