#include "dotnet/metadata/assembly.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::dotnet {
namespace {

using native::pe::File;

// Offsets in the CLI header.
constexpr size_t metadata_at = 8, flags_at = 16, entry_point_at = 20, resources_at = 24, native_header_at = 64;

Bytes header_of(const File& file) {
  const AddressRange range = file.directory(native::pe::Directory::clr);
  return range.size() == 0 ? Bytes() : file.mapped(range.start);
}

// The runtime does not hold the metadata to its declared size.
Bytes root_of(const File& file, Bytes header) {
  return file.mapped(file.base + ByteReader(header, "the CLI header").seek(metadata_at).u32());
}

}  // namespace

bool is_assembly(Bytes file) {
  Gaps ignored;
  bool has_metadata = false;
  return as_text(file).starts_with("MZ") &&
         attempt(ignored,
                 [&] {
                   const File headers(file);
                   const Bytes header = header_of(headers);
                   has_metadata = !header.empty() && as_text(root_of(headers, header)).starts_with("BSJB");
                 }) &&
         has_metadata;
}

size_t size_of(Element element) {
  constexpr std::array<uint8_t, 14> sizes{0, 0, 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return element <= Element::float64 ? sizes[static_cast<size_t>(element)] : 0;
}

int64_t read_number(ByteReader& reader, Element element) {
  if (size_of(element) == 0) reader.fail("a number was expected");
  if (element == Element::int8) return reader.read<int8_t>();
  if (element == Element::int16) return reader.read<int16_t>();
  if (element == Element::int32) return reader.read<int32_t>();
  return static_cast<int64_t>(reader.word(size_of(element)));
}

Assembly::Assembly(Bytes bytes)
    : file(bytes),
      header(header_of(file)),
      root(root_of(file, header)),
      tables(root, gaps),
      attributes(tables, column::attribute_owner),
      constants(tables, column::constant_owner),
      generic_parameters(tables, column::generic_owner),
      platform_imports(tables, column::import_member),
      field_data(tables, column::data_field),
      interfaces(tables, column::interface_owner),
      layouts(tables, column::layout_owner),
      nesting(tables, column::nested_type),
      accessors(tables, column::semantics_method),
      root_address_(file.base + header_word(metadata_at)),
      methods_(read_membership(column::type_methods, Table::method)),
      fields_(read_membership(column::type_fields, Table::field)) {
  place_methods();
}

uint32_t Assembly::header_word(size_t offset) const {
  return header.size() < offset + 4 ? 0 : ByteReader(header, "the CLI header").seek(offset).u32();
}

Assembly::Membership Assembly::read_membership(Column list, Table members) {
  std::vector<uint32_t> owners(tables.count(members) + 1);
  std::vector<RowIndex::Entry> entries;
  size_t left = 4 * owners.size();
  for (uint32_t type = 1; type <= tables.count(Table::type_def); ++type) {
    const std::vector<uint32_t> rows = tables.run(list, type, left);
    left -= rows.size();
    for (const uint32_t row : rows) {
      if (std::exchange(owners[row], type) == 0) entries.push_back({Token{Table::type_def, type}.value(), row});
    }
  }
  if (entries.size() + left != 4 * owners.size())
    add_gap(gaps, "the types' lists of members overlap, so some members may be shown in the wrong type");
  return {std::move(owners), RowIndex(std::move(entries))};
}

void Assembly::place_methods() {
  const AddressRange rows = metadata_range();
  const auto row_address = [&](uint32_t row) { return address_of(tables.row({Table::method, row})); };
  entries_.resize(tables.count(Table::method) + 1);
  for (uint32_t row = 1; row < entries_.size(); ++row) {
    const Bytes body = implementation(row) == Implementation::il ? body_bytes(row) : Bytes();
    const size_t header_size = body.size() < 2 ? 0 : (body[0] & 3) == 3 ? (body[1] >> 4) * 4 : 1;
    const Address code = file.base + tables.number(column::method_rva, row) + header_size;
    by_entry_.emplace_back(header_size == 0 || rows.contains(code) ? row_address(row) : code, row);
  }
  std::ranges::sort(by_entry_);
  for (size_t at = by_entry_.size(); at-- > 1;) {
    if (by_entry_[at].first == by_entry_[at - 1].first) by_entry_[at].first = row_address(by_entry_[at].second);
  }
  std::ranges::stable_sort(by_entry_);
  for (const auto& [entry, row] : by_entry_) entries_[row] = entry;
}

bool Assembly::is_ready_to_run() const {
  const uint32_t rva = header_word(native_header_at);
  return rva != 0 && as_text(file.mapped(file.base + rva)).starts_with("RTR");
}

bool Assembly::is_mixed() const {
  constexpr uint32_t il_only = 1, il_library = 4;
  return (header_word(flags_at) & (il_only | il_library)) == 0 && !is_ready_to_run();
}

Token Assembly::entry_point() const {
  constexpr uint32_t is_native = 0x10;
  const Token token = Token::of(header_word(entry_point_at));
  return (header_word(flags_at) & is_native) == 0 && token.is(Table::method) && tables.has(token) ? token : Token();
}

AddressRange Assembly::metadata_range() const {
  return {root_address_, root_address_ + std::min<uint64_t>(header_word(metadata_at + 4), root.size())};
}

AddressRange Assembly::resource_range() const {
  const Address start = file.base + header_word(resources_at);
  return {start, start + header_word(resources_at + 4)};
}

Resource Assembly::resource(uint32_t row) const {
  Resource found{tables.text(column::resource_name, row)};
  if (tables.token(column::resource_home, row)) return found;
  ByteReader area(file.mapped(resource_range().start), "a managed resource");
  found.content = area.take(area.seek(tables.number(column::resource_offset, row)).u32());
  return found;
}

Token Assembly::owner_of(Token token) const {
  if (!tables.has(token)) return {};
  Token owner;
  if (token.is(Table::method)) owner = {Table::type_def, methods_.owners[token.row]};
  if (token.is(Table::field)) owner = {Table::type_def, fields_.owners[token.row]};
  if (token.is(Table::type_ref)) owner = tables.token(column::type_ref_scope, token.row);
  if (const uint32_t row = token.is(Table::type_def) ? nesting.first(token) : 0)
    owner = tables.token(column::nested_owner, row);
  return (owner.is(Table::type_def) || owner.is(Table::type_ref)) && tables.has(owner) ? owner : Token();
}

std::string_view Assembly::name_of(Token token) const {
  using namespace column;
  for (const Column name : {method_name, field_name, type_name, type_ref_name, member_name}) {
    if (token.table == name.table) return tables.text(name, token.row);
  }
  throw damaged(fmt::format("the token {:#010x} names no type or member", token.value()));
}

std::string_view Assembly::namespace_of(Token type) const {
  return tables.text(type.table == Table::type_def ? column::type_namespace : column::type_ref_namespace, type.row);
}

bool Assembly::is_system_type(Token type, std::string_view name) const {
  return type && name_of(type) == name && namespace_of(type) == "System";
}

uint32_t Assembly::flags_of(Token token) const {
  for (const Column flags : {column::method_flags, column::field_flags, column::type_flags}) {
    if (token.is(flags.table)) return tables.number(flags, token.row);
  }
  return 0;
}

Token Assembly::base_of(Token type) const {
  const Token base = type.is(Table::type_def) ? tables.token(column::type_base, type.row) : Token();
  return base ? read_type(tables, base).token : Token();
}

std::optional<Element> Assembly::underlying(Token type) const {
  if (!is_system_type(base_of(type), "Enum")) return std::nullopt;
  for (const auto& [owner, row] : fields_of(type)) {
    if ((flags_of({Table::field, row}) & flag::is_static) != 0) continue;
    const Element element = read_signature(tables, tables.blob(column::field_signature, row)).result.plain().element;
    return dotnet::size_of(element) != 0 ? std::optional(element) : std::nullopt;
  }
  return std::nullopt;
}

std::map<int64_t, std::string_view> Assembly::enumerators(Token type) const {
  std::map<int64_t, std::string_view> names;
  for (const auto& [owner, row] : fields_of(type)) {
    const uint32_t constant = constants.first({Table::field, row});
    if (constant == 0) continue;
    ByteReader value(tables.blob(column::constant_value, constant), "an enumerator");
    names.emplace(read_number(value, static_cast<Element>(tables.number(column::constant_type, constant))),
                  name_of({Table::field, row}));
  }
  return names;
}

uint64_t Assembly::size_of(const Type& type) const {
  const uint32_t layout = type.is(Element::value_type) ? layouts.first(type.token) : 0;
  return layout != 0 ? tables.number(column::layout_size, layout) : dotnet::size_of(type.element);
}

Bytes Assembly::initial_data(uint32_t field) const {
  const uint32_t row = field_data.first({Table::field, field});
  if (row == 0) return {};
  const Signature signature = read_signature(tables, tables.blob(column::field_signature, field));
  return clipped(file.mapped(file.base + tables.number(column::data_rva, row)), 0, size_of(signature.result.plain()));
}

Implementation Assembly::implementation(uint32_t method) const {
  constexpr uint32_t code_type = 3, native = 1, runtime = 3, internal_call = 0x1000, platform_invoke = 0x2000;
  const uint32_t flags = tables.number(column::method_impl_flags, method);
  if (tables.number(column::method_rva, method) != 0)
    return (flags & code_type) == native ? Implementation::machine_code : Implementation::il;
  const Token token{Table::method, method};
  if ((flags_of(token) & platform_invoke) != 0 && platform_imports.first(token) != 0)
    return Implementation::platform_invoke;
  const bool is_runtime = (flags & code_type) == runtime || (flags & internal_call) != 0;
  return is_runtime ? Implementation::runtime : Implementation::nothing;
}

Bytes Assembly::body_bytes(uint32_t method) const {
  return file.mapped(file.base + tables.number(column::method_rva, method));
}

Address Assembly::address_of(Token token) const {
  const Bytes row = tables.row(token);
  if (token.is(Table::method) && implementation(token.row) == Implementation::machine_code)
    return file.base + tables.number(column::method_rva, token.row);
  if (token.is(Table::method)) return entries_[token.row];
  const uint32_t data = token.is(Table::field) ? field_data.first(token) : 0;
  return data != 0 ? file.base + tables.number(column::data_rva, data) : address_of(row);
}

uint32_t Assembly::method_at(Address entry) const {
  const auto found = std::ranges::lower_bound(by_entry_, std::pair(entry, 0U));
  return found != by_entry_.end() && found->first == entry ? found->second : 0;
}

std::vector<Address> Assembly::machine_code_entries() const {
  std::vector<Address> entries;
  for (Token method{Table::method, 1}; tables.has(method); ++method.row) {
    if (implementation(method.row) == Implementation::machine_code) entries.push_back(address_of(method));
  }
  return entries;
}

}  // namespace rea::dotnet
