#include "native/load/debug/code_view.h"

#include <fmt/core.h>

#include <utility>

namespace rea::native {
namespace {

using Kind = DebugType::Kind;

// What a class, a struct, a union and an enum have in common.
struct Tagged {
  Tagged(uint16_t kind, ByteReader fields) : properties(fields.seek(4).u16()) {
    constexpr uint16_t has_unique_name = 0x200;
    if (kind == lf_enum) base = fields.u32();
    field_list = fields.u32();
    if (kind != lf_enum) size = numeric_leaf(fields.seek(kind == lf_union ? 10 : 18));
    name = fields.c_string();
    unique_name = (properties & has_unique_name) != 0 ? fields.c_string() : name;
  }

  uint16_t properties;
  uint32_t base = 0;
  uint32_t field_list = 0;
  uint64_t size = 0;
  std::string_view name;
  std::string_view unique_name;
};

DebugConvention convention_numbered(uint8_t number) {
  switch (number) {
    case 0:
      return DebugConvention::standard;
    case 4:
      return DebugConvention::fastcall;
    case 7:
      return DebugConvention::stdcall;
    case 11:
      return DebugConvention::thiscall;
    default:
      return DebugConvention::other;
  }
}

}  // namespace

void for_each_record(Bytes bytes, const RecordVisitor& visit) {
  for (ByteReader records(bytes, "CodeView records"); !records.at_end();) {
    ByteReader fields(records.take(records.u16()), "CodeView record");
    const uint16_t kind = fields.u16();
    visit(kind, fields);
  }
}

uint64_t numeric_leaf(ByteReader& fields) {
  switch (const uint16_t tag = fields.u16()) {
    case 0x8000:
      return fields.read<int8_t>();
    case 0x8001:
      return fields.read<int16_t>();
    case 0x8002:
      return fields.u16();
    case 0x8003:
      return fields.read<int32_t>();
    case 0x8004:
      return fields.u32();
    case 0x8009:
    case 0x800a:
      return fields.u64();
    default:
      return tag;
  }
}

bool is_unnamed(std::string_view type_name) {
  return type_name.empty() || type_name.contains("<unnamed-") || type_name.contains("<anonymous-");
}

DebugType built_in_type(uint32_t index) {
  // Negative for a signed type.
  static const std::map<uint32_t, int> integer_sizes = {
      {0x08, -4}, {0x10, -1}, {0x11, -2}, {0x12, -4}, {0x13, -8}, {0x20, 1},  {0x21, 2}, {0x22, 4},
      {0x23, 8},  {0x68, -1}, {0x69, 1},  {0x70, -1}, {0x71, 2},  {0x72, -2}, {0x73, 2}, {0x74, -4},
      {0x75, 4},  {0x76, -8}, {0x77, 8},  {0x7a, 2},  {0x7b, 4},  {0x7c, 1}};
  if (index == debug_void || index == 0x03) return {.kind = Kind::none};
  if (index == 0x30) return {.kind = Kind::boolean, .size = 1};
  if (index == 0x40 || index == 0x41) return {.kind = Kind::floating, .size = index == 0x40 ? 4U : 8U};
  const auto found = integer_sizes.find(index);
  if (found == integer_sizes.end()) return {};
  return {
      .kind = Kind::integer, .size = static_cast<uint64_t>(std::abs(found->second)), .is_signed = found->second < 0};
}

CodeViewTypes::CodeViewTypes(std::vector<uint8_t> stream, uint64_t pointer_size)
    : stream_(std::move(stream)), pointer_size_(pointer_size), allowance_(stream_, "PDB types") {
  Gaps ignored;  // damage shows when a type that lies beyond it is asked for
  attempt(ignored, [&] {
    ByteReader header(stream_, "PDB types");
    const uint32_t header_size = header.seek(4).u32();
    first_index_ = header.u32();
    for_each_record(clipped(stream_, header_size, header.seek(16).u32()), [&](uint16_t kind, ByteReader fields) {
      if (kind >= lf_class && kind <= lf_enum) {
        const Tagged tagged(kind, fields);
        if ((tagged.properties & is_declaration) == 0) {
          // C gives no unique names, so two files may define one name in two ways. Then neither is taken.
          const auto [entry, is_new] = definitions_.emplace(tagged.unique_name, first_index_ + records_.size());
          if (!is_new && tagged.unique_name == tagged.name) entry->second = debug_void;
        }
      }
      records_.emplace_back(kind, fields);
    });
  });
}

std::pair<uint16_t, ByteReader> CodeViewTypes::record(DebugTypeId id) const {
  if (id - first_index_ >= records_.size()) throw damaged(fmt::format("PDB types: there is no type {:#x}", id));
  return records_[id - first_index_];
}

DebugType CodeViewTypes::type(DebugTypeId id) {
  if (id < 0x100) return built_in_type(id);
  if (id < 0x1000) return {.kind = Kind::pointer, .size = pointer_size_, .target = id & 0xff};
  auto [kind, fields] = record(id);
  allowance_.spend(fields.remaining());
  switch (kind) {
    case lf_modifier:
      return {.kind = Kind::alias, .target = fields.u32()};
    case lf_pointer: {
      const uint32_t target = fields.u32();
      const uint32_t attributes = fields.u32();
      const uint32_t mode = attributes >> 5 & 7;
      const bool is_to_member = mode == 2 || mode == 3;
      return {.kind = is_to_member ? Kind::unknown : Kind::pointer, .size = attributes >> 13 & 0x3f, .target = target};
    }
    case lf_array: {
      const uint32_t element = fields.u32();
      return {.kind = Kind::array, .size = numeric_leaf(fields.seek(10)), .target = element};
    }
    case lf_procedure:
    case lf_mfunction:
      return function_type(kind, fields);
    default:
      return kind >= lf_class && kind <= lf_enum ? tagged_type(kind, fields) : DebugType{};
  }
}

DebugType CodeViewTypes::tagged_type(uint16_t kind, ByteReader fields) {
  constexpr uint16_t has_constructor_or_assignment = 0x22;
  const Tagged tagged(kind, fields);
  if ((tagged.properties & is_declaration) != 0) {
    const auto found = definitions_.find(tagged.unique_name);
    if (found != definitions_.end() && found->second != debug_void)
      return {.kind = Kind::alias, .target = found->second};
  }
  DebugType type{.kind = kind == lf_enum ? Kind::enumeration : Kind::record,
                 .name = std::string(is_unnamed(tagged.name) ? "" : tagged.name),
                 .size = kind == lf_enum ? built_in_type(tagged.base).size : tagged.size,
                 .target = tagged.base,
                 .is_passed_specially = kind != lf_enum && (tagged.properties & has_constructor_or_assignment) != 0};
  read_fields(tagged.field_list, type);
  return type;
}

DebugType CodeViewTypes::function_type(uint16_t kind, ByteReader fields) {
  DebugType type{.kind = Kind::function, .target = fields.u32()};
  if (kind == lf_mfunction) {
    if (const uint32_t object = fields.seek(10).u32()) type.members.push_back({"this", object});
  }
  type.convention = convention_numbered(fields.u8());
  // The place for such a result is passed after `this`, where no C function has it.
  constexpr uint8_t returns_class = 1;
  if ((fields.u8() & returns_class) != 0) type.convention = DebugConvention::other;
  fields.u16();  // the number of parameters
  auto [list_kind, list] = record(fields.u32());
  if (list_kind != lf_arglist) return {};
  allowance_.spend(list.remaining());
  for (uint32_t left = list.u32(); left > 0; --left) {
    const uint32_t parameter = list.u32();
    type.is_variadic = parameter == debug_void;
    if (!type.is_variadic) type.members.push_back({"", parameter});
  }
  // C's `()` is recorded as `(...)`.
  if (type.is_variadic && type.members.empty()) type.is_variadic = type.has_prototype = false;
  return type;
}

void CodeViewTypes::read_fields(uint32_t list, DebugType& type) {
  constexpr uint8_t first_padding = 0xf0;
  while (list != debug_void) {
    auto [list_kind, fields] = record(std::exchange(list, debug_void));
    if (list_kind != lf_fieldlist) return;
    allowance_.spend(fields.remaining());
    while (!fields.at_end()) {
      if (ByteReader(fields).u8() >= first_padding) {
        fields.u8();
      } else if (const uint16_t kind = fields.u16(); kind == lf_index) {
        fields.u16();
        list = fields.u32();
      } else {
        read_field(kind, fields, type);
      }
    }
  }
}

void CodeViewTypes::read_field(uint16_t kind, ByteReader& fields, DebugType& type) const {
  const uint16_t attributes = fields.u16();
  const uint32_t target = kind == lf_enumerate ? 0 : fields.u32();
  // Any of C++'s additions, or a field that is not public, changes how the record is returned.
  constexpr uint16_t is_public = 3;
  type.is_passed_specially |= kind == lf_member ? (attributes & 3) != is_public : kind <= lf_vfunctab;
  switch (kind) {
    case lf_enumerate:
    case lf_member:
    case lf_bclass: {
      const auto value = static_cast<int64_t>(numeric_leaf(fields));
      std::string name(kind == lf_bclass ? "" : fields.c_string());
      if (kind == lf_enumerate) {
        type.enumerators.emplace_back(std::move(name), value);
      } else if (target >= first_index_ && record(target).first == lf_bitfield) {
        type.has_bit_fields = true;
      } else {
        type.members.push_back({std::move(name), target, value});
      }
      return;
    }
    case lf_vbclass:
    case lf_ivbclass:
      fields.u32();
      numeric_leaf(fields);
      numeric_leaf(fields);
      return;
    case lf_vfunctab:
      return;
    case lf_onemethod:
      // One that begins a virtual slot gives its offset.
      if (const int sort = attributes >> 2 & 7; sort == 4 || sort == 6) fields.u32();
      [[fallthrough]];
    case lf_stmember:
    case lf_method:
    case lf_nesttype:
      fields.c_string();
      return;
    default:
      fields.fail(fmt::format("a field has the unknown kind {:#x}", kind));
  }
}

}  // namespace rea::native
