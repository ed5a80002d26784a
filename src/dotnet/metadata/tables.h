#pragma once

// The tables and heaps of ECMA-335 metadata (partition II, 22 and 24), read in place.

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "native/load/damage.h"

namespace rea::dotnet {

using native::add_gap;
using native::attempt;
using native::clipped;
using native::damaged;
using native::Gaps;

// clang-format off
enum class Table : uint8_t {
  module, type_ref, type_def, field_ptr, field, method_ptr, method, param_ptr, param, interface_impl, member_ref,
  constant, custom_attribute, field_marshal, decl_security, class_layout, field_layout, signature, event_map,
  event_ptr, event, property_map, property_ptr, property, method_semantics, method_impl, module_ref, type_spec,
  impl_map, field_rva, enc_log, enc_map, assembly, assembly_processor, assembly_os, assembly_ref,
  assembly_ref_processor, assembly_ref_os, file, exported_type, resource, nested_class, generic_param, method_spec,
  generic_constraint,
  user_string = 0x70,  // no table: the row is an offset in the #US heap
  none = 0xff,
};
// clang-format on
inline constexpr size_t table_count = static_cast<size_t>(Table::generic_constraint) + 1;

// Rows count from one.
struct Token {
  Table table = Table::none;
  uint32_t row = 0;

  static Token of(uint32_t value) { return {static_cast<Table>(value >> 24), value & 0xffffff}; }
  uint32_t value() const { return (static_cast<uint32_t>(table) << 24) | row; }
  bool is(Table other) const { return table == other && row != 0; }
  explicit operator bool() const { return row != 0; }
  auto operator<=>(const Token&) const = default;
};

struct Column {
  Table table;
  uint8_t number;
};

// Those that are read.
namespace column {
using enum Table;
inline constexpr Column type_ref_scope{type_ref, 0}, type_ref_name{type_ref, 1}, type_ref_namespace{type_ref, 2};
inline constexpr Column type_flags{type_def, 0}, type_name{type_def, 1}, type_namespace{type_def, 2},
    type_base{type_def, 3}, type_fields{type_def, 4}, type_methods{type_def, 5};
inline constexpr Column field_flags{field, 0}, field_name{field, 1}, field_signature{field, 2};
inline constexpr Column method_rva{method, 0}, method_impl_flags{method, 1}, method_flags{method, 2},
    method_name{method, 3}, method_signature{method, 4}, method_params{method, 5};
inline constexpr Column param_position{param, 1}, param_name{param, 2};
inline constexpr Column interface_owner{interface_impl, 0}, interface_type{interface_impl, 1};
inline constexpr Column member_parent{member_ref, 0}, member_name{member_ref, 1}, member_signature{member_ref, 2};
inline constexpr Column constant_type{constant, 0}, constant_owner{constant, 1}, constant_value{constant, 2};
inline constexpr Column attribute_owner{custom_attribute, 0}, attribute_constructor{custom_attribute, 1},
    attribute_value{custom_attribute, 2};
inline constexpr Column layout_size{class_layout, 1}, layout_owner{class_layout, 2};
inline constexpr Column signature_blob{signature, 0};
inline constexpr Column semantics_method{method_semantics, 1}, semantics_owner{method_semantics, 2};
inline constexpr Column override_body{method_impl, 1}, override_declaration{method_impl, 2};
inline constexpr Column module_ref_name{module_ref, 0};
inline constexpr Column type_spec_blob{type_spec, 0};
inline constexpr Column import_flags{impl_map, 0}, import_member{impl_map, 1}, import_name{impl_map, 2},
    import_module{impl_map, 3};
inline constexpr Column data_rva{field_rva, 0}, data_field{field_rva, 1};
inline constexpr Column assembly_version{assembly, 1}, assembly_name{assembly, 7};
inline constexpr Column reference_version{assembly_ref, 0}, reference_name{assembly_ref, 6};
inline constexpr Column file_name{file, 1};
inline constexpr Column exported_name{exported_type, 2}, exported_namespace{exported_type, 3},
    exported_home{exported_type, 4};
inline constexpr Column resource_offset{resource, 0}, resource_name{resource, 2}, resource_home{resource, 3};
inline constexpr Column nested_type{nested_class, 0}, nested_owner{nested_class, 1};
inline constexpr Column generic_owner{generic_param, 2}, generic_name{generic_param, 3};
inline constexpr Column instance_method{method_spec, 0}, instance_arguments{method_spec, 1};
}  // namespace column

// An unsigned integer of one, two or four bytes, as signatures and heaps hold them.
uint32_t read_compressed(ByteReader& reader);

// A row, string or blob that is not there throws `unsupported_target`.
class Tables {
 public:
  // From the metadata root on. Rows that the file has lost are a gap.
  Tables(Bytes root, Gaps& gaps);

  std::string_view version() const { return version_; }
  uint32_t count(Table table) const;
  bool has(Token token) const { return token && token.row <= count(token.table); }
  Bytes row(Token token) const;

  uint32_t number(Column column, uint32_t row) const;
  // It may be null, or name a row that is not there.
  Token token(Column column, uint32_t row) const;
  std::string_view text(Column column, uint32_t row) const;
  Bytes blob(Column column, uint32_t row) const;
  Bytes guid(Column column, uint32_t row) const;
  // The rows that belong to this one, such as a type's methods: the first `most` of them.
  std::vector<uint32_t> run(Column column, uint32_t row, size_t most) const;

  Bytes user_strings() const { return user_strings_; }
  // Its UTF-16 units.
  Bytes user_string(uint32_t offset) const;

 private:
  static constexpr size_t most_columns = 9;
  struct Layout {
    Bytes bytes;
    uint32_t declared = 0, count = 0;
    uint8_t width = 0;
    std::array<uint8_t, most_columns + 1> offsets{};
  };

  Bytes read_streams(Bytes root, Gaps& gaps);
  void lay_out(Bytes stream, Gaps& gaps);
  uint8_t width_of(uint8_t kind, uint8_t heap_flags) const;

  std::string_view version_;
  Bytes strings_, blobs_, guids_, user_strings_;
  bool has_wide_indexes_ = false;
  std::array<Layout, table_count> tables_;
};

// Finds a table's rows by the token in one column, whether or not the file keeps them sorted as it should.
class RowIndex {
 public:
  struct Entry {
    uint32_t key, row;
  };

  explicit RowIndex(std::vector<Entry> entries = {});
  RowIndex(const Tables& tables, Column key);
  std::span<const Entry> of(Token key) const;
  // Zero where there is none.
  uint32_t first(Token key) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace rea::dotnet
