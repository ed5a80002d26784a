#include "dotnet/metadata/tables.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::dotnet {
namespace {

using enum Table;

// What a column holds. Below `table_count`, a row of that table; from `type_def_or_ref` on, a coded index.
// clang-format off
enum Holds : uint8_t {
  u16 = 64, u32, text, guid, blob,
  type_def_or_ref, has_constant, has_attribute, has_marshal, has_security, member_parent, has_semantics,
  method_def_or_ref, member_forwarded, implementation, attribute_type, resolution_scope, type_or_method_def,
};
// clang-format on

constexpr uint8_t row_of(Table table) { return static_cast<uint8_t>(table); }

const std::vector<Table>& choices_of(uint8_t kind) {
  static const std::vector<std::vector<Table>> choices{
      {type_def, type_ref, type_spec},
      {field, param, property},
      {method,     field,         type_ref,           type_def,     param, interface_impl,
       member_ref, module,        decl_security,      property,     event, signature,
       module_ref, type_spec,     assembly,           assembly_ref, file,  exported_type,
       resource,   generic_param, generic_constraint, method_spec},
      {field, param},
      {type_def, method, assembly},
      {type_def, type_ref, module_ref, method, type_spec},
      {event, property},
      {method, member_ref},
      {field, method},
      {file, assembly_ref, exported_type},
      {none, none, method, member_ref, none},
      {module, module_ref, assembly_ref, type_ref},
      {type_def, method}};
  return choices[kind - type_def_or_ref];
}

int tag_bits(const std::vector<Table>& choices) { return static_cast<int>(std::bit_width(choices.size() - 1)); }

struct Schema {
  std::string_view name;
  std::vector<uint8_t> columns;
};

const Schema& schema_of(size_t table) {
  static const std::array<Schema, table_count> schemas{{
      {"Module", {u16, text, guid, guid, guid}},
      {"TypeRef", {resolution_scope, text, text}},
      {"TypeDef", {u32, text, text, type_def_or_ref, row_of(field), row_of(method)}},
      {"FieldPtr", {row_of(field)}},
      {"Field", {u16, text, blob}},
      {"MethodPtr", {row_of(method)}},
      {"MethodDef", {u32, u16, u16, text, blob, row_of(param)}},
      {"ParamPtr", {row_of(param)}},
      {"Param", {u16, u16, text}},
      {"InterfaceImpl", {row_of(type_def), type_def_or_ref}},
      {"MemberRef", {member_parent, text, blob}},
      {"Constant", {u16, has_constant, blob}},
      {"CustomAttribute", {has_attribute, attribute_type, blob}},
      {"FieldMarshal", {has_marshal, blob}},
      {"DeclSecurity", {u16, has_security, blob}},
      {"ClassLayout", {u16, u32, row_of(type_def)}},
      {"FieldLayout", {u32, row_of(field)}},
      {"StandAloneSig", {blob}},
      {"EventMap", {row_of(type_def), row_of(event)}},
      {"EventPtr", {row_of(event)}},
      {"Event", {u16, text, type_def_or_ref}},
      {"PropertyMap", {row_of(type_def), row_of(property)}},
      {"PropertyPtr", {row_of(property)}},
      {"Property", {u16, text, blob}},
      {"MethodSemantics", {u16, row_of(method), has_semantics}},
      {"MethodImpl", {row_of(type_def), method_def_or_ref, method_def_or_ref}},
      {"ModuleRef", {text}},
      {"TypeSpec", {blob}},
      {"ImplMap", {u16, member_forwarded, text, row_of(module_ref)}},
      {"FieldRVA", {u32, row_of(field)}},
      {"EncLog", {u32, u32}},
      {"EncMap", {u32}},
      {"Assembly", {u32, u16, u16, u16, u16, u32, blob, text, text}},
      {"AssemblyProcessor", {u32}},
      {"AssemblyOS", {u32, u32, u32}},
      {"AssemblyRef", {u16, u16, u16, u16, u32, blob, text, text, blob}},
      {"AssemblyRefProcessor", {u32, row_of(assembly_ref)}},
      {"AssemblyRefOS", {u32, u32, u32, row_of(assembly_ref)}},
      {"File", {u32, text, blob}},
      {"ExportedType", {u32, u32, text, text, implementation}},
      {"ManifestResource", {u32, u32, text, implementation}},
      {"NestedClass", {row_of(type_def), row_of(type_def)}},
      {"GenericParam", {u16, u16, type_or_method_def, text}},
      {"MethodSpec", {method_def_or_ref, blob}},
      {"GenericParamConstraint", {row_of(generic_param), type_def_or_ref}},
  }};
  return schemas[table];
}

uint8_t kind_of(Column column) { return schema_of(row_of(column.table)).columns[column.number]; }

Bytes counted_bytes(Bytes heap, std::string_view name, uint32_t offset) {
  ByteReader reader(heap, name);
  return reader.take(read_compressed(reader.seek(offset)));
}

std::vector<RowIndex::Entry> entries_of(const Tables& tables, Column key) {
  std::vector<RowIndex::Entry> entries(tables.count(key.table));
  for (uint32_t row = 1; row <= entries.size(); ++row) entries[row - 1] = {tables.token(key, row).value(), row};
  return entries;
}

}  // namespace

uint32_t read_compressed(ByteReader& reader) {
  const uint32_t first = reader.u8();
  if (first < 0x80) return first;
  if (first < 0xc0) return ((first & 0x3f) << 8) | reader.u8();
  if (first >= 0xe0) reader.fail(fmt::format("{:#x} starts no compressed integer", first));
  uint32_t value = first & 0x1f;
  for (const uint8_t byte : reader.take(3)) value = (value << 8) | byte;
  return value;
}

Tables::Tables(Bytes root, Gaps& gaps) { lay_out(read_streams(root, gaps), gaps); }

Bytes Tables::read_streams(Bytes root, Gaps& gaps) {
  ByteReader header(root, "the .NET metadata");
  if (as_text(header.take(4)) != "BSJB") header.seek(0).fail("its signature is not BSJB");
  version_ = native::padded_text(clipped(header.take(header.seek(12).u32()), 0, 255));
  header.u16();
  Bytes tables;
  bool is_uncompressed = false;
  const std::array<std::pair<std::string_view, Bytes*>, 6> streams{{{"#~", &tables},
                                                                    {"#-", &tables},
                                                                    {"#Strings", &strings_},
                                                                    {"#US", &user_strings_},
                                                                    {"#Blob", &blobs_},
                                                                    {"#GUID", &guids_}}};
  attempt(gaps, [&] {
    for (uint32_t left = header.u16(); left != 0; --left) {
      const uint32_t offset = header.u32(), size = header.u32();
      const std::string_view name = header.c_string();
      header.take(3 - name.size() % 4);
      has_wide_indexes_ |= name == "#JTD";
      is_uncompressed |= name == "#-";
      const auto* stream = std::ranges::find(streams, name, [](const auto& row) { return row.first; });
      if (stream == streams.end()) continue;
      if (!stream->second->empty()) {
        add_gap(gaps, fmt::format("the metadata has a second {} stream, and only one is read", name));
        // The runtime takes the first beside #- and the last beside #~, and obfuscators rely on that.
        if (is_uncompressed) continue;
      }
      *stream->second = clipped(root, offset, size);
      if (stream->second->size() < size) add_gap(gaps, fmt::format("the metadata's {} stream is cut short", name));
    }
  });
  if (tables.empty()) throw damaged("the .NET metadata has no stream of tables");
  return tables;
}

uint8_t Tables::width_of(uint8_t kind, uint8_t heap_flags) const {
  if (kind == u16) return 2;
  if (kind == u32 || has_wide_indexes_) return 4;
  if (kind < table_count) return tables_[kind].declared > 0xffff ? 4 : 2;
  if (kind < type_def_or_ref) return (heap_flags & (1 << (kind - Holds::text))) != 0 ? 4 : 2;
  const std::vector<Table>& choices = choices_of(kind);
  const auto is_large = [&](Table table) {
    return table != none && tables_[row_of(table)].declared >= 1U << (16 - tag_bits(choices));
  };
  return std::ranges::any_of(choices, is_large) ? 4 : 2;
}

void Tables::lay_out(Bytes stream, Gaps& gaps) {
  constexpr uint8_t has_extra_word = 0x40;
  constexpr uint64_t most_rows = 0xffffff;
  ByteReader header(stream, "the header of the metadata tables");
  const uint8_t heap_flags = header.seek(6).u8();
  const uint64_t present = header.seek(8).u64();
  header.u64();
  for (size_t table = 0; table < 64; ++table) {
    const uint32_t rows = ((present >> table) & 1) != 0 ? header.u32() : 0;
    if (table < table_count) tables_[table].declared = rows;
  }
  if ((heap_flags & has_extra_word) != 0) header.u32();

  uint64_t offset = header.offset();
  bool is_cut = false;
  for (size_t table = 0; table < table_count; ++table) {
    Layout& layout = tables_[table];
    for (size_t next = 1; const uint8_t kind : schema_of(table).columns)
      layout.offsets[next++] = layout.width += width_of(kind, heap_flags);
    layout.bytes = clipped(stream, offset, uint64_t{layout.declared} * layout.width);
    layout.count = std::min(layout.bytes.size() / layout.width, most_rows);
    offset += uint64_t{layout.declared} * layout.width;
    if (layout.count == layout.declared || std::exchange(is_cut, true)) continue;
    add_gap(gaps, fmt::format("the metadata ends after {} of the {} rows of its {} table", layout.count,
                              layout.declared, schema_of(table).name));
  }
}

uint32_t Tables::count(Table table) const { return row_of(table) < table_count ? tables_[row_of(table)].count : 0; }

Bytes Tables::row(Token token) const {
  if (row_of(token.table) >= table_count)
    throw damaged(fmt::format("the token {:#010x} names no table", token.value()));
  const Layout& layout = tables_[row_of(token.table)];
  if (token.row == 0 || token.row > layout.count)
    throw damaged(fmt::format("the {} table has no row {}", schema_of(row_of(token.table)).name, token.row));
  return layout.bytes.subspan(size_t{token.row - 1} * layout.width, layout.width);
}

uint32_t Tables::number(Column column, uint32_t row) const {
  const auto& offsets = tables_[row_of(column.table)].offsets;
  ByteReader cell(this->row({column.table, row}).subspan(offsets[column.number]), "a metadata row");
  return offsets[column.number + 1] - offsets[column.number] == 2 ? cell.u16() : cell.u32();
}

Token Tables::token(Column column, uint32_t row) const {
  const uint32_t value = number(column, row);
  const uint8_t kind = kind_of(column);
  if (kind < table_count) return {static_cast<Table>(kind), value};
  const std::vector<Table>& choices = choices_of(kind);
  const int bits = tag_bits(choices);
  const uint32_t tag = value & ((1U << bits) - 1);
  return {tag < choices.size() ? choices[tag] : none, value >> bits};
}

std::string_view Tables::text(Column column, uint32_t row) const {
  constexpr size_t longest_name = 1024;  // the runtime's own limit
  const uint32_t offset = number(column, row);
  if (offset != 0 && offset >= strings_.size()) {
    throw damaged(fmt::format("row {} of the {} table has a name at {:#x}, outside the #Strings heap", row,
                              schema_of(row_of(column.table)).name, offset));
  }
  return native::padded_text(clipped(strings_, offset, longest_name));
}

Bytes Tables::blob(Column column, uint32_t row) const {
  const uint32_t offset = number(column, row);
  return offset == 0 ? Bytes() : counted_bytes(blobs_, "the #Blob heap", offset);
}

Bytes Tables::guid(Column column, uint32_t row) const {
  const uint64_t index = number(column, row);
  return index == 0 ? Bytes() : ByteReader(guids_, "the #GUID heap").seek((index - 1) * 16).take(16);
}

std::vector<uint32_t> Tables::run(Column column, uint32_t row, size_t most) const {
  // Metadata that was edited in place reaches these rows through the table just before theirs.
  const auto owned = static_cast<Table>(kind_of(column));
  const auto pointers = static_cast<Table>(row_of(owned) - 1);
  const uint32_t limit = count(count(pointers) != 0 ? pointers : owned) + 1;
  const uint32_t end = row < count(column.table) ? std::min(number(column, row + 1), limit) : limit;
  std::vector<uint32_t> rows;
  for (uint32_t next = std::max(number(column, row), 1U); next < end && most-- != 0; ++next) {
    const uint32_t member = count(pointers) != 0 ? number({pointers, 0}, next) : next;
    if (has({owned, member})) rows.push_back(member);
  }
  return rows;
}

Bytes Tables::user_string(uint32_t offset) const {
  const Bytes bytes = counted_bytes(user_strings_, "the #US heap", offset);
  return bytes.first(bytes.size() & ~size_t{1});
}

RowIndex::RowIndex(std::vector<Entry> entries) : entries_(std::move(entries)) {
  if (!std::ranges::is_sorted(entries_, {}, &Entry::key)) std::ranges::stable_sort(entries_, {}, &Entry::key);
}

RowIndex::RowIndex(const Tables& tables, Column key) : RowIndex(entries_of(tables, key)) {}

std::span<const RowIndex::Entry> RowIndex::of(Token key) const {
  return std::ranges::equal_range(entries_, key.value(), {}, &Entry::key);
}

uint32_t RowIndex::first(Token key) const {
  const auto rows = of(key);
  return rows.empty() ? 0 : rows.front().row;
}

}  // namespace rea::dotnet
