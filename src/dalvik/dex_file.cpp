#include "dalvik/dex_file.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "dalvik/pack.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

struct TableForm {
  std::string_view name;
  uint32_t row_size;
};
constexpr std::array<TableForm, 8> forms{{{"string_ids", 4},
                                          {"type_ids", 4},
                                          {"proto_ids", 12},
                                          {"field_ids", 8},
                                          {"method_ids", 8},
                                          {"class_defs", 32},
                                          {"call_site_ids", 4},
                                          {"method_handles", 8}}};

constexpr unsigned first_version = 35, container_version = 41;
constexpr uint32_t header_size = 0x70, little_endian_tag = 0x12345678, most_in_type_list = 1024;

}  // namespace

std::string Prototype::descriptor() const {
  std::string text = "(";
  for (const std::string_view parameter : parameters) {
    if (text.size() < DexFile::longest_name) text += parameter;
  }
  return text.append(")").append(result);
}

std::string Prototype::parameter_list() const {
  std::string text = "(";
  for (const std::string_view parameter : parameters) {
    if (text.size() < DexFile::longest_name)
      text.append(text.size() > 1 ? ", " : "").append(short_type_name(parameter));
  }
  return text + ')';
}

DexFile::DexFile(Bytes container, uint32_t header, Address base) : bytes_(container), base_(base) {
  ByteReader fields = reader(header, "the DEX header");
  const Bytes magic = fields.take(8);
  version_ = is_dex(magic) ? parse_unsigned(as_text(magic).substr(4, 3), 10).value_or(0) : 0;
  if (version_ < first_version) fields.fail("its magic is not that of DEX 035 or later");
  if (version_ > container_version) gaps_.push_back(fmt::format("DEX {:03} is read as if it were 041", version_));
  const uint64_t size = fields.seek(header + 32).u32();
  if (fields.seek(header + 40).u32() != little_endian_tag) fields.fail("it is not little-endian");
  if (header + size > container.size()) {
    gaps_.push_back(fmt::format("it is cut short, at {} of {} bytes", container.size(), header + size));
  }
  const bool has_next = version_ >= container_version && size >= header_size && header + size < container.size();
  extent_ = {address(header), address(has_next ? header + size : container.size())};

  const uint32_t map = fields.seek(header + 52).u32();
  for (const Table table : {strings, types, prototypes, Table::fields, methods, classes}) {
    const uint32_t count = fields.u32();
    set_table(table, count, fields.u32());
  }
  try {
    read_map(map);
  } catch (const Error& error) {
    gaps_.push_back(error.message());
  }
}

void DexFile::set_table(Table table, uint32_t count, uint32_t offset) {
  const uint64_t room = offset < bytes_.size() ? (bytes_.size() - offset) / forms.at(table).row_size : 0;
  if (count > room) {
    gaps_.push_back(fmt::format("{} at offset {:#x} has {}, and the file has room for {}", forms.at(table).name, offset,
                                counted(count, "row"), room));
  }
  tables_.at(table) = {offset, static_cast<uint32_t>(std::min<uint64_t>(count, room))};
}

// The two tables that came with version 038 are not in the header.
void DexFile::read_map(uint32_t offset) {
  constexpr uint16_t call_site_item = 7, method_handle_item = 8;
  constexpr uint32_t most_sections = 64;
  ByteReader map = reader(offset, "map_list");
  for (uint32_t left = std::min(map.u32(), most_sections); left > 0; --left) {
    const auto item = static_cast<uint16_t>(map.u32());
    const uint32_t count = map.u32();
    const uint32_t start = map.u32();
    if (item == call_site_item) set_table(call_sites, count, start);
    if (item == method_handle_item) set_table(method_handles, count, start);
  }
}

ByteReader DexFile::reader(uint64_t offset, std::string_view structure) const {
  return ByteReader(bytes_, structure).seek(offset);
}

ByteReader DexFile::row(Table table, uint32_t index) const {
  return reader(offset(row_range(table, index).start), forms.at(table).name);
}

AddressRange DexFile::row_range(Table table, uint32_t index) const {
  const auto [name, size] = forms.at(table);
  if (index >= count(table)) {
    throw Error(ErrorCode::unsupported_target, fmt::format("{} has no row {}, only {}", name, index, count(table)));
  }
  const Address start = address(tables_.at(table).offset + uint64_t{index} * size);
  return {start, start + size};
}

std::optional<uint32_t> DexFile::row_at(Table table, Address address) const {
  const uint64_t index = (offset(address) - tables_.at(table).offset) / forms.at(table).row_size;
  return index < count(table) ? std::optional<uint32_t>(index) : std::nullopt;
}

Address DexFile::string_address(uint32_t index) const {
  ByteReader data = reader(row(strings, index).u32(), "string_data_item");
  data.uleb128();
  return address(data.offset());
}

std::string_view DexFile::string(uint32_t index, size_t limit) const {
  const std::string_view text = as_text(bytes_).substr(offset(string_address(index)), limit);
  return text.substr(0, text.find('\0'));
}

std::string_view DexFile::type(uint32_t index) const { return string(row(types, index).u32()); }

std::vector<uint32_t> DexFile::type_list(uint32_t offset) const {
  if (offset == 0) return {};
  ByteReader list = reader(offset, "type_list");
  const uint32_t count = list.u32();
  if (count > most_in_type_list) list.fail(fmt::format("{} types pass the limit of {}", count, most_in_type_list));
  std::vector<uint32_t> found(count);
  for (uint32_t& next : found) next = list.u16();
  return found;
}

Prototype DexFile::prototype(uint32_t index) const {
  ByteReader item = row(prototypes, index);
  item.u32();  // its short form
  Prototype prototype{type(item.u32())};
  for (const uint32_t parameter : type_list(item.u32())) prototype.parameters.push_back(type(parameter));
  return prototype;
}

FieldId DexFile::field(uint32_t index) const {
  ByteReader item = row(fields, index);
  const std::string_view owner = type(item.u16());
  const std::string_view held = type(item.u16());
  return {owner, string(item.u32()), held};
}

MethodId DexFile::method(uint32_t index) const {
  ByteReader item = row(methods, index);
  const std::string_view owner = type(item.u16());
  const uint16_t prototype = item.u16();
  return {owner, string(item.u32()), prototype};
}

ClassDefinition DexFile::class_definition(uint32_t index) const {
  ByteReader item = row(classes, index);
  ClassDefinition definition{.type = type(item.u32()), .access = {item.u32()}};
  definition.superclass = item.u32();
  definition.interfaces = item.u32();
  item.u32();  // its source file
  definition.annotations = item.u32();
  definition.members = item.u32();
  definition.static_values = item.u32();
  return definition;
}

void DexFile::read_members(const ClassDefinition& definition, ClassMembers& members) const {
  if (definition.members == 0) return;
  ByteReader data = reader(definition.members, "class_data_item");
  const std::array<uint64_t, 4> counts{data.uleb128(), data.uleb128(), data.uleb128(), data.uleb128()};
  members.static_fields = counts[0];
  for (size_t list = 0; list < counts.size(); ++list) {
    const bool has_methods = list >= 2;
    uint64_t id = 0;
    for (uint64_t left = counts.at(list); left > 0; --left) {
      id += data.uleb128();
      if (id >= count(has_methods ? methods : fields)) data.fail(fmt::format("there is no member number {}", id));
      Member member{static_cast<uint32_t>(id), {static_cast<uint32_t>(data.uleb128())}};
      if (has_methods) member.code = static_cast<uint32_t>(data.uleb128());
      (has_methods ? members.methods : members.fields).push_back(member);
    }
  }
}

uint32_t DexFile::call_site_offset(uint32_t index) const { return row(call_sites, index).u32(); }

MethodHandle DexFile::method_handle(uint32_t index) const {
  constexpr uint16_t first_method_kind = 4;
  ByteReader item = row(method_handles, index);
  const bool is_field = static_cast<uint16_t>(item.u32()) < first_method_kind;
  return {is_field, item.u16()};
}

std::string DexFile::name_of(const MethodId& method) const {
  return type_name(method.owner) + '.' + identifier(method.name) + prototype(method.prototype).parameter_list();
}

std::string DexFile::descriptor_of(const MethodId& method) const {
  return decoded(fmt::format("{}->{}{}", method.owner, method.name, prototype(method.prototype).descriptor()));
}

std::string name_of(const FieldId& field) { return type_name(field.owner) + '.' + identifier(field.name); }

std::string descriptor_of(const FieldId& field) {
  return decoded(fmt::format("{}->{}:{}", field.owner, field.name, field.type));
}

}  // namespace rea::dalvik
