#include "dotnet/metadata/names.h"

#include <fmt/core.h>
#include <boost/container/static_vector.hpp>

#include <algorithm>

#include "base/text.h"

namespace rea::dotnet {
namespace {

constexpr size_t usual_length = 120, longest_name = 2000;
constexpr uint32_t most_arity = 64;

std::string_view keyword(Element element) {
  constexpr std::array<std::string_view, 15> words{"",    "void", "bool", "char",  "sbyte", "byte",   "short", "ushort",
                                                   "int", "uint", "long", "ulong", "float", "double", "string"};
  if (element <= Element::string) return words[static_cast<size_t>(element)];
  if (element == Element::native_int) return "nint";
  if (element == Element::native_uint) return "nuint";
  return element == Element::object ? "object" : "TypedReference";
}

// "List`1" is List, with one type parameter.
std::pair<std::string_view, uint32_t> split_arity(std::string_view name) {
  const size_t mark = name.rfind('`');
  const auto arity = mark == std::string_view::npos ? std::nullopt : parse_unsigned(name.substr(mark + 1), 10);
  return arity && *arity <= most_arity ? std::pair(name.substr(0, mark), static_cast<uint32_t>(*arity))
                                       : std::pair(name, 0U);
}

// From the outermost type to this one.
auto nest_of(const Assembly& assembly, Token type) {
  boost::container::static_vector<Token, most_nesting> nest;
  for (; type; type = assembly.owner_of(type)) {
    if (nest.size() == most_nesting) throw damaged("a type is nested in itself, or over 32 deep");
    nest.insert(nest.begin(), type);
  }
  return nest;
}

uint32_t arity_of(const Assembly& assembly, Token type) {
  if (type.is(Table::type_def)) return assembly.generic_parameters.of(type).size();
  uint32_t arity = 0;
  for (const Token level : nest_of(assembly, type)) arity += split_arity(assembly.name_of(level)).second;
  return arity;
}

std::vector<Type> parameters(Element element, uint32_t arity) {
  std::vector<Type> types;
  types.reserve(std::min(arity, most_arity));
  for (uint32_t number = 0; number < std::min(arity, most_arity); ++number) types.push_back({element, {}, number});
  return types;
}

std::string finished(std::string text) {
  if (text.size() > longest_name) text = shortened(text, longest_name);
  return text;
}

}  // namespace

Member read_member(const Assembly& assembly, Token token) {
  const Tables& tables = assembly.tables;
  if (token.table == Table::method_spec) {
    Member generic = read_member(assembly, tables.token(column::instance_method, token.row));
    generic.arguments.of_method = read_type_list(tables, tables.blob(column::instance_arguments, token.row));
    return generic;
  }
  if (token.table != Table::method && token.table != Table::field && token.table != Table::member_ref)
    throw damaged(fmt::format("the token {:#010x} names no method or field", token.value()));
  const Column signature = token.table == Table::method  ? column::method_signature
                           : token.table == Table::field ? column::field_signature
                                                         : column::member_signature;
  Member member{token, {}, assembly.name_of(token), read_signature(tables, tables.blob(signature, token.row))};
  Token parent =
      token.is(Table::member_ref) ? tables.token(column::member_parent, token.row) : assembly.owner_of(token);
  // A call with variable arguments has a signature of its own, under the method that it calls.
  if (parent.is(Table::method)) parent = assembly.owner_of(parent);
  if (parent && !parent.is(Table::module_ref)) member.owner = read_type(tables, parent);
  if (member.owner.is_named()) member.arguments.of_type = member.owner.parts;
  return member;
}

std::string identifier(std::string_view stored) {
  if (stored.empty()) return "<unnamed>";
  if (std::ranges::all_of(stored, [](char letter) { return letter > ' ' && letter <= '~'; }))
    return std::string(stored);
  std::string name = escaped(stored);
  if (name.ends_with(' ')) name.replace(name.size() - 1, 1, "\\x20");
  if (name.starts_with(' ')) name.replace(0, 1, "\\x20");
  return name;
}

Speller::Speller(const Assembly& assembly, Token scope)
    : assembly_(assembly),
      type_(scope.is(Table::method) || scope.is(Table::field) ? assembly.owner_of(scope) : scope),
      method_(scope.is(Table::method) ? scope : Token()) {}

std::string Speller::type(const Type& type, Spelling spelling) const {
  std::string text;
  add_type(text, type, spelling);
  return finished(std::move(text));
}

void Speller::add_types(std::string& text, std::span<const Type> types, Spelling spelling) const {
  for (const Type& type : types) {
    if (text.size() > longest_name) return;
    if (&type != types.data()) text += spelling == Spelling::exact ? "," : ", ";
    add_type(text, type, spelling == Spelling::exact ? spelling : Spelling::brief);
  }
}

void Speller::add_parameter(std::string& text, const Type& type, Spelling spelling) const {
  const bool is_of_type = type.is(Element::type_parameter);
  const auto rows = assembly_.generic_parameters.of(is_of_type ? type_ : method_);
  const uint32_t arity = is_of_type ? type_arity_ : method_arity_;
  if (spelling != Spelling::exact && type.number < rows.size()) {
    text += identifier(assembly_.tables.text(column::generic_name, rows[type.number].row));
  } else if (spelling != Spelling::exact && type.number < arity) {
    text += is_of_type || type_arity_ == 0 ? "T" : "U";
    if (arity > 1) text += std::to_string(type.number + 1);
  } else {
    text += fmt::format("{}{}", is_of_type ? "!" : "!!", type.number);
  }
}

void Speller::add_named(std::string& text, const Type& type, Spelling spelling) const {
  if (const uint32_t arity = spelling == Spelling::exact || !type.parts.empty() ? 0 : arity_of(assembly_, type.token)) {
    Speller inside(assembly_, type.token);
    inside.type_arity_ = arity;
    return inside.add_named(text, {type.element, type.token, 0, parameters(Element::type_parameter, arity)}, spelling);
  }
  std::span<const Type> arguments = type.parts;
  const auto nest = nest_of(assembly_, type.token);
  for (const Token& level : nest) {
    if (&level != nest.data()) text += spelling == Spelling::exact ? '/' : '.';
    const std::string_view space = spelling == Spelling::brief ? "" : assembly_.namespace_of(level);
    if (!space.empty()) text.append(identifier(space)).append(".");
    const std::string_view stored = assembly_.name_of(level);
    const auto [name, arity] = spelling == Spelling::exact ? std::pair(stored, 0U) : split_arity(stored);
    text += identifier(name);
    const size_t own = level == type.token ? arguments.size() : std::min<size_t>(arity, arguments.size());
    if (own == 0) continue;
    add_types(text += '<', arguments.first(own), spelling);
    text += '>';
    arguments = arguments.subspan(own);
  }
}

void Speller::add_type(std::string& text, const Type& type, Spelling spelling) const {
  using enum Element;
  if (text.size() > longest_name) return;
  if (type.is_named()) return add_named(text, type, spelling);
  if (type.is(type_parameter) || type.is(method_parameter)) return add_parameter(text, type, spelling);
  if (type.is(function)) {
    add_types(text += "delegate*<", type.parts, spelling);
    text += '>';
    return;
  }
  if (type.parts.empty()) {
    text += keyword(type.element);
    return;
  }
  if (type.is(by_ref) && spelling != Spelling::exact) text += "ref ";
  add_type(text, type.parts.front(), spelling);
  if (type.is(by_ref) && spelling == Spelling::exact) text += '&';
  if (type.is(pointer)) text += '*';
  if (type.is(vector)) text += "[]";
  if (type.is(array)) text += type.number < 2 ? "[*]" : '[' + std::string(type.number - 1, ',') + ']';
  if (type.token && spelling == Spelling::exact) {
    add_named(text += type.is(required_modifier) ? " modreq(" : " modopt(", {class_type, type.token}, spelling);
    text += ')';
  }
}

std::string Speller::simple_name(const Member& member) const {
  std::string text = identifier(member.name);
  if (member.signature.arity == 0) return text;
  const std::vector<Type>& given = member.arguments.of_method;
  add_types(text += '<', given.empty() ? parameters(Element::method_parameter, member.signature.arity) : given,
            Spelling::brief);
  return finished(std::move(text += '>'));
}

std::string Speller::member(const Member& member, Spelling spelling) const {
  const Signature& declared = member.signature;
  const bool has_owner = !member.owner.is(Element::none);
  std::string text;
  text.reserve(usual_length);
  if (spelling == Spelling::exact) {
    if (has_owner)
      add_type(text, member.owner.is_named() ? Type{Element::class_type, member.owner.token} : member.owner, spelling);
    text.append("::").append(identifier(member.name));
    if (declared.arity != 0) text += fmt::format("`{}", declared.arity);
    if (!declared.is_field) {
      add_types(text += '(', std::span(declared.parameters).first(declared.fixed_count), spelling);
      text += ')';
    }
    add_type(text += ':', declared.result, spelling);
    return finished(std::move(text));
  }
  if (has_owner) {
    add_type(text, member.owner, spelling);
    text += '.';
  }
  text += simple_name(member);
  if (declared.is_field) return finished(std::move(text));
  const bool has_arguments = !member.arguments.of_type.empty() || !member.arguments.of_method.empty();
  if (has_arguments) add_types(text += '(', member.arguments.applied(declared).parameters, spelling);
  if (!has_arguments) add_types(text += '(', declared.parameters, spelling);
  return finished(std::move(text += ')'));
}

std::string Speller::definition(Member member) const {
  Speller inside(assembly_, member.token.is(Table::member_ref) ? member.owner.token : member.token);
  if (member.owner.is_named()) {
    inside.type_arity_ = member.owner.parts.size();
    member.owner.parts.clear();
  }
  inside.method_arity_ = member.signature.arity;
  member.arguments = {};
  member.signature.parameters.resize(member.signature.fixed_count);
  return inside.member(member, Spelling::full);
}

std::string home_of(const Assembly& assembly, Token type) {
  if (!type.is(Table::type_ref)) return "";
  const Token outermost = nest_of(assembly, type).front();
  const Token scope = assembly.tables.token(column::type_ref_scope, outermost.row);
  if (scope.is(Table::assembly_ref)) return identifier(assembly.tables.text(column::reference_name, scope.row));
  return scope.is(Table::module_ref) ? identifier(assembly.tables.text(column::module_ref_name, scope.row)) : "";
}

std::map<std::string, std::string> forwarded_types(const Assembly& assembly) {
  const Tables& tables = assembly.tables;
  std::map<std::string, std::string> homes;
  Gaps ignored;  // the import then stays unbound, and says so
  for (uint32_t row = 1; row <= tables.count(Table::exported_type); ++row) {
    attempt(ignored, [&] {
      const Token home = tables.token(column::exported_home, row);
      if (!home.is(Table::assembly_ref)) return;
      const std::string_view space = tables.text(column::exported_namespace, row);
      homes.emplace(
          (space.empty() ? "" : identifier(space) + '.') + identifier(tables.text(column::exported_name, row)),
          identifier(tables.text(column::reference_name, home.row)));
    });
  }
  return homes;
}

std::vector<std::string> referenced_assemblies(const Assembly& assembly) {
  std::vector<std::string> names;
  Gaps ignored;  // the overview has them
  for (uint32_t row = 1; row <= assembly.tables.count(Table::assembly_ref); ++row)
    attempt(ignored, [&] { names.push_back(identifier(assembly.tables.text(column::reference_name, row))); });
  return names;
}

std::vector<std::string_view> declared_names(const Assembly& assembly) {
  std::vector<std::string_view> names;
  Gaps ignored;
  for (const Column name : {column::type_namespace, column::type_name, column::method_name, column::field_name}) {
    for (uint32_t row = 1; row <= assembly.tables.count(name.table); ++row)
      attempt(ignored, [&] { names.push_back(assembly.tables.text(name, row)); });
  }
  return names;
}

PlatformImport platform_import(const Assembly& assembly, uint32_t method) {
  const Tables& tables = assembly.tables;
  const uint32_t row = assembly.platform_imports.first({Table::method, method});
  const std::string_view entry_point = tables.text(column::import_name, row);
  return {identifier(tables.text(column::module_ref_name, tables.number(column::import_module, row))),
          identifier(entry_point.empty() ? assembly.name_of({Table::method, method}) : entry_point)};
}

}  // namespace rea::dotnet
