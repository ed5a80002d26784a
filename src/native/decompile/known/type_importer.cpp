#include "native/decompile/known/type_importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace rea::native {
namespace {

using c::TypeKind;
using Kind = DebugType::Kind;

bool is_integer_size(uint64_t size) { return size <= 8 && std::has_single_bit(size); }

std::string summary_of(std::string_view name, const DebugType& type) {
  std::string summary = fmt::format("{} {} {} {}", name, type.size, type.has_bit_fields, type.is_passed_specially);
  for (const DebugVariable& member : type.members) summary += fmt::format(",{} {}", member.name, member.offset);
  for (const auto& [word, value] : type.enumerators) summary += fmt::format(",{} {}", word, value);
  return summary;
}

uint64_t text_size(const DebugType& type) {
  uint64_t size = type.name.size() + 1;
  for (const DebugVariable& member : type.members) size += member.name.size() + 1;
  for (const auto& enumerator : type.enumerators) size += enumerator.first.size() + 1;
  return size;
}

bool describes(const DebugType& type, c::Type record) {
  return type.size == record->size && std::ranges::all_of(record->members, [&](const c::Member& field) {
           const auto found = std::ranges::find(type.members, field.name, &DebugVariable::name);
           return found != type.members.end() && std::cmp_equal(found->offset, field.offset);
         });
}

// A base class may have a field of the same name.
void make_names_distinct(std::vector<c::Member>& fields) {
  std::unordered_set<std::string> names;
  for (size_t index = fields.size(); index-- > 0;) {
    while (!names.insert(fields[index].name).second) fields[index].name += fmt::format("_{}", index);
  }
}

}  // namespace

void TypeImporter::Imported::include(const Imported& part) {
  depth = std::max(depth, part.depth + 1);
  parts += part.parts;
}

c::Type TypeImporter::variable_type(DebugTypeId id) {
  const c::Type type = import(id).type;
  read_pointed_records();
  return type != nullptr && type->size != 0 ? type : nullptr;
}

c::Type TypeImporter::function_type(const DebugType& signature) {
  const c::Type type = signature.kind == Kind::function && signature.has_prototype ? function(signature).type : nullptr;
  read_pointed_records();
  return type;
}

// Later, and not by recursion: records can point at each other in chains of any length.
void TypeImporter::read_pointed_records() {
  while (!pointed_to_.empty()) {
    Record& next = *pointed_to_.back();
    pointed_to_.pop_back();
    whole(next);
  }
}

const DebugType& TypeImporter::described(DebugTypeId id) {
  const auto [entry, is_new] = described_.try_emplace(id);
  DebugType& type = entry->second;
  Gaps ignored;  // the type stays unknown
  if (is_new && attempt(ignored, [&] { type = source_.type(id); })) credit_ += 64 * text_size(type);
  return type;
}

TypeImporter::Plain TypeImporter::plain(DebugTypeId id) {
  std::string_view outermost;
  std::string_view name;
  for (size_t length = 0;; ++length) {
    const DebugType& type = described(id);
    if (!type.name.empty()) name = type.name;
    if (name == "_IO_FILE" || name == "_iobuf" || name == "__sFILE") name = "FILE";
    if (type.kind != Kind::alias || length == deepest_nesting) return {id, type, name, outermost};
    if (outermost.empty()) outermost = name;
    id = type.target;
  }
}

TypeImporter::Imported TypeImporter::import(DebugTypeId id) {
  if (const auto found = imported_.find(id); found != imported_.end()) return found->second;
  if (work_ > credit_ || open_.size() >= deepest_nesting || !open_.insert(id).second) return {};
  const Plain described = plain(id);
  work_ += described.alias.size() + (described.type.kind == Kind::record ? 0 : text_size(described.type));
  Imported result = import_plain(described);
  open_.erase(id);
  // A failure is not kept, since it may be due to what was being imported at the time.
  if (result.type == nullptr || result.depth > deepest_nesting || result.parts > most_parts) return {};

  result.is_passable &= !described.type.is_passed_specially;
  if (!described.alias.empty() && result.type->is_scalar() && described.type.kind != Kind::enumeration) {
    c::TypeNode* named = table_.add(*result.type);
    named->name = described.alias;
    result.type = named;
  }
  return imported_[id] = result;
}

TypeImporter::Imported TypeImporter::import_plain(const Plain& plain) {
  switch (plain.type.kind) {
    case Kind::none:
      return {c::void_type()};
    case Kind::boolean:
    case Kind::integer:
    case Kind::floating:
    case Kind::complex:
      return number(plain.type);
    case Kind::pointer:
      return pointer(plain.type);
    case Kind::array:
      return array(plain.type);
    case Kind::record:
      return plain.type.size > largest_size ? Imported{} : whole(record(plain));
    case Kind::enumeration:
      return enumeration(plain);
    case Kind::function:
      return function(plain.type);
    default:
      return {};
  }
}

TypeImporter::Imported TypeImporter::number(const DebugType& type) {
  const uint64_t size = type.size;
  if (type.kind == Kind::complex) {
    const c::Type record = library_.type_named(size == 16 ? "complex_double" : size == 8 ? "complex_float" : "");
    return {.type = record, .has_float = true};
  }
  if (type.kind == Kind::floating) {
    if (size == 16) return {.type = float128_type(), .is_passable = false};
    return {.type = size == 4 || size == 8 || size == 10 ? c::float_type(size) : nullptr, .has_float = true};
  }
  if (size == 16) return {.type = library_.type_named("int128"), .is_passable = false};
  if (type.kind == Kind::boolean && size == 1) return {c::bool_type()};
  return {is_integer_size(size) ? c::integer_type(size, type.is_signed) : nullptr};
}

TypeImporter::Imported TypeImporter::pointer(const DebugType& type) {
  if (type.size != table_.pointer_size()) return {};
  const Plain target = plain(type.target);
  if (target.type.kind == Kind::record && !target.name.empty() && target.type.size <= largest_size) {
    Record& pointed = record(target);
    if (pointed.unread != nullptr) pointed_to_.push_back(&pointed);
    return {table_.pointer_to(pointed.node != nullptr ? pointed.node : pointed.whole.type)};
  }
  Imported pointed = import(type.target);
  if (pointed.type == nullptr) {
    const c::TypeNode any_function{.kind = TypeKind::function, .target = c::void_type(), .has_prototype = false};
    pointed = {target.type.kind == Kind::function ? table_.add(any_function) : c::void_type()};
  }
  Imported result{table_.pointer_to(pointed.type)};
  result.include(pointed);
  return result;
}

TypeImporter::Imported TypeImporter::array(const DebugType& type) {
  Imported result = import(type.target);
  if (result.type == nullptr || result.type->size == 0 || type.lengths.size() > deepest_nesting) return {};
  const std::vector<uint64_t> lengths =
      type.lengths.empty() ? std::vector{type.size / result.type->size} : type.lengths;
  for (const uint64_t length : std::views::reverse(lengths)) {
    const uint64_t stride = platform_.stored_size(result.type);
    if (stride == 0 || length > largest_size / stride) return {};
    result.type = padded_array(table_, result.type, stride, length);
    ++result.depth;
  }
  return result;
}

TypeImporter::Imported TypeImporter::function(const DebugType& type) {
  static_assert(int{std::to_underlying(DebugConvention::thiscall)} == int{std::to_underlying(c::Convention::thiscall)});
  if (type.convention == DebugConvention::other) return {};
  Imported result;
  const auto passed = [&](DebugTypeId id) -> c::Type {
    const Imported part = import(id);
    result.include(part);
    const bool is_value = part.type != nullptr && !part.type->is(TypeKind::array) && !part.type->is(TypeKind::function);
    return is_value && part.is_passable && !part.is_empty ? part.type : nullptr;
  };
  c::TypeNode node{.kind = TypeKind::function,
                   .target = passed(type.target),
                   .is_variadic = type.is_variadic,
                   .has_prototype = type.has_prototype};
  if (node.target == nullptr) return {};
  if (platform_.architecture == Architecture::x86 && !type.is_variadic)
    node.convention = static_cast<c::Convention>(type.convention);
  for (const DebugVariable& parameter : type.members) {
    const c::Type parameter_type = passed(parameter.type);
    if (parameter_type == nullptr || parameter_type->size == 0) return {};
    node.members.push_back({parameter.name, parameter_type});
  }
  if (result.parts <= most_parts) result.type = table_.add(std::move(node));
  return result;
}

TypeImporter::Imported TypeImporter::enumeration(const Plain& plain) {
  const DebugType& type = plain.type;
  if (!is_integer_size(type.size)) return {};
  c::Type& known = enumerations_[summary_of(plain.name, type)];
  if (known != nullptr) return {known};
  c::TypeNode node{.kind = TypeKind::integer, .size = type.size, .name = unique_name(plain.name)};
  node.is_signed = this->plain(type.target).type.is_signed;
  const uint64_t unused_bits = 64 - 8 * type.size;
  for (const auto& [name, value] : type.enumerators) {
    node.is_signed |= value < 0 && type.target == debug_void;
    node.enumerators.push_back({name, value});
  }
  // Compilers differ in whether they store a value with its sign.
  for (c::Enumerator& enumerator : node.enumerators) {
    const uint64_t high = static_cast<uint64_t>(enumerator.value) << unused_bits;
    enumerator.value =
        node.is_signed ? static_cast<int64_t>(high) >> unused_bits : static_cast<int64_t>(high >> unused_bits);
  }
  return {known = table_.add(std::move(node))};
}

TypeImporter::Record& TypeImporter::record(const Plain& plain) {
  Record*& known = records_by_id_[{plain.id, plain.name}];
  if (known != nullptr) return *known;
  std::string key = plain.name.empty() ? fmt::format("{}", plain.id) : summary_of(plain.name, plain.type);
  // Classes nested in two instances of a template have one name, and differ only in the types of their fields.
  for (const DebugVariable& member : plain.type.members) {
    const Plain field = this->plain(member.type);
    key += fmt::format(";{} {}", std::to_underlying(field.type.kind), field.name.substr(0, 200));
  }
  work_ += text_size(plain.type);
  const auto [entry, is_new] = records_.try_emplace(std::move(key));
  if (is_new) entry->second = new_record(plain);
  known = &entry->second;
  return *known;
}

// Records of one name are taken for one type, so a second definition, or one at odds with a library's, is renamed.
TypeImporter::Record TypeImporter::new_record(const Plain& plain) {
  std::string name(plain.name);
  if (plain.type.size != 0) {
    if (const c::Type standard = library_.type_named("struct " + name); standard != nullptr && standard->size != 0) {
      if (describes(plain.type, standard)) return {.whole = {standard}};
      name_uses_.emplace(name, 1);
    }
    name = unique_name(name);
  }
  return {table_.add({.kind = TypeKind::record, .size = plain.type.size, .name = name}), &plain.type};
}

TypeImporter::Imported TypeImporter::whole(Record& record) {
  if (record.unread == nullptr) return record.whole;
  const DebugType& type = *std::exchange(record.unread, nullptr);
  Imported result{.type = record.node, .is_passable = !type.is_passed_specially};
  std::vector<c::Member> fields;
  for (const DebugVariable& member : type.members) {
    const Imported field = import(member.type);
    const auto offset = static_cast<uint64_t>(member.offset);
    const bool fits = field.type != nullptr && offset <= type.size && field.type->size <= type.size - offset &&
                      (field.type->size != 0 || field.type->is(TypeKind::array));
    if (!fits || field.depth >= deepest_nesting || result.parts + field.parts > most_parts) {
      result.is_passable = false;
      continue;
    }
    result.include(field);
    result.has_float |= field.has_float;

    const bool is_misaligned = field.type->is_scalar() && offset % platform_.scalar_alignment(field.type) != 0;
    result.is_passable &= field.is_passable && !is_misaligned && (!field.is_empty || member.name.empty());
    if (!member.name.empty()) {
      fields.push_back({member.name, field.type, offset});
    } else if (field.type->is(TypeKind::record)) {
      for (const c::Member& inner : field.type->members) {
        fields.push_back({inner.name, inner.type, offset + inner.offset});
        work_ += inner.name.size();
      }
    }
  }
  // Bit-fields are left out, but they decide whether a float beside them travels in an integer register.
  result.is_passable &= !type.has_bit_fields || !result.has_float;
  result.is_empty = fields.empty() && !type.has_bit_fields;
  make_names_distinct(fields);
  std::ranges::stable_sort(fields, {}, &c::Member::offset);
  record.node->members = std::move(fields);
  return record.whole = result;
}

std::string TypeImporter::unique_name(std::string_view name) {
  size_t& uses = name_uses_[std::string(name)];
  if (name.empty() || ++uses == 1) return std::string(name);
  while (!name_uses_.emplace(fmt::format("{}_{}", name, uses), 1).second) ++uses;
  return fmt::format("{}_{}", name, uses);
}

}  // namespace rea::native
