#include "dotnet/code/types.h"

#include "dotnet/metadata/declarations.h"

namespace rea::dotnet {
namespace {

using bytecode::Kind;

Kind kind_of(Element element) {
  using enum Element;
  // The two have the numbers in the same order.
  if (element <= float64) return static_cast<Kind>(element);
  if (element == pointer || element == by_ref) return Kind::pointer;
  const bool is_object =
      element == string || element == object || element == class_type || element == vector || element == array;
  return is_object ? Kind::reference : Kind::other;
}
static_assert(static_cast<Kind>(Element::none) == Kind::none && static_cast<Kind>(Element::float64) == Kind::float64);

// Signatures have a code for each of these, and instructions name them by token.
std::optional<Element> built_in(const Assembly& assembly, Token type) {
  using enum Element;
  static const std::map<std::string_view, Element> elements{
      {"Boolean", boolean}, {"Char", character}, {"SByte", int8},        {"Byte", uint8},
      {"Int16", int16},     {"UInt16", uint16},  {"Int32", int32},       {"UInt32", uint32},
      {"Int64", int64},     {"UInt64", uint64},  {"Single", float32},    {"Double", float64},
      {"String", string},   {"Object", object},  {"IntPtr", native_int}, {"UIntPtr", native_uint}};
  const auto known = elements.find(assembly.name_of(type));
  return known != elements.end() && assembly.namespace_of(type) == "System" ? std::optional(known->second)
                                                                            : std::nullopt;
}

}  // namespace

bytecode::Type TypeLifter::defined(Token type) {
  if (const auto known = defined_.find(type); known != defined_.end()) return known->second;
  bytecode::Type lifted{kind_of_type(assembly_, type) == "struct" ? Kind::other : Kind::reference};
  if (const std::optional<Element> integer = assembly_.underlying(type)) {
    std::map<int64_t, std::string> names;
    for (const auto& [value, name] : assembly_.enumerators(type)) names.emplace(value, identifier(name));
    lifted = {kind_of(*integer), "", std::make_shared<const std::map<int64_t, std::string>>(std::move(names))};
  }
  return defined_[type] = lifted;
}

bytecode::Type TypeLifter::operator()(const Type& type) {
  const Type& plain = type.plain();
  if (plain.is(Element::by_ref)) return {Kind::pointer, speller_.type(plain.parts.front(), Spelling::brief) + '&'};
  if (const auto element = plain.is_named() ? built_in(assembly_, plain.token) : std::nullopt) return (*this)(*element);
  bytecode::Type lifted =
      plain.token.is(Table::type_def) ? defined(plain.token) : bytecode::Type{kind_of(plain.element)};
  lifted.name = speller_.type(plain, Spelling::brief);
  return lifted;
}

}  // namespace rea::dotnet
