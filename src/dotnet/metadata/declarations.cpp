#include "dotnet/metadata/declarations.h"

#include <fmt/core.h>

#include "base/text.h"
#include "dotnet/metadata/attributes.h"

namespace rea::dotnet {
namespace {

// Those that say where null is allowed are on almost everything, and change nothing at run time.
std::vector<std::string> shown_attributes(const Assembly& assembly, Token owner, std::string_view target = "") {
  std::vector<std::string> shown;
  for (const Attribute& attribute : attributes_of(assembly, owner)) {
    if (attribute.name != "Nullable" && attribute.name != "NullableContext")
      shown.push_back(fmt::format("[{}{}]", target, attribute.text));
  }
  return shown;
}

}  // namespace

std::string_view kind_of_type(const Assembly& assembly, Token type) {
  if ((assembly.flags_of(type) & flag::interface) != 0) return "interface";
  const Token base = assembly.base_of(type);
  if (assembly.is_system_type(base, "Enum")) return "enum";
  if (assembly.is_system_type(base, "MulticastDelegate")) return "delegate";
  return assembly.is_system_type(base, "ValueType") && !assembly.is_system_type(type, "Enum") ? "struct" : "class";
}

std::vector<Type> supertypes_of(const Assembly& assembly, Token type) {
  const Tables& tables = assembly.tables;
  std::vector<Type> types;
  if (const Token base = tables.token(column::type_base, type.row)) types.push_back(read_type(tables, base));
  for (const auto& [owner, row] : assembly.interfaces.of(type))
    types.push_back(read_type(tables, tables.token(column::interface_type, row)));
  return types;
}

std::string type_declaration(const Assembly& assembly, Token type) {
  constexpr size_t most_supertypes = 3;
  constexpr std::array visibility{
      "internal", "public", "public", "private", "protected", "internal", "private protected", "protected internal"};
  const uint32_t flags = assembly.flags_of(type);
  const std::string_view kind = kind_of_type(assembly, type);
  const Speller speller(assembly, type);
  std::vector<std::string> words = shown_attributes(assembly, type);
  words.emplace_back(visibility[flags & flag::access]);
  const bool is_abstract = (flags & flag::abstract_type) != 0, is_sealed = (flags & flag::sealed_type) != 0;
  if (kind == "class" && (is_abstract || is_sealed))
    words.emplace_back(!is_abstract ? "sealed" : is_sealed ? "static" : "abstract");
  words.emplace_back(kind);
  words.push_back(speller.type(type, Spelling::full));

  std::vector<std::string> supertypes;
  for (const Type& super : supertypes_of(assembly, type)) {
    if (assembly.is_system_type(super.token, "Object") || assembly.is_system_type(super.token, "ValueType")) continue;
    supertypes.push_back(supertypes.size() < most_supertypes ? speller.type(super, Spelling::brief) : "…");
    if (supertypes.size() > most_supertypes) break;
  }
  if (!supertypes.empty()) words.push_back(": " + joined(supertypes, ", "));
  return joined(words, " ");
}

bool is_visible(const Assembly& assembly, Token member) {
  // A bit for each value of the access flags that is public or protected.
  constexpr uint32_t visible_members = 0b1110000, visible_types = 0b10010110;
  const auto is_among = [&](uint32_t set, Token token) {
    return ((set >> (assembly.flags_of(token) & flag::access)) & 1) != 0;
  };
  Token type = assembly.owner_of(member);
  for (size_t depth = 0; type && depth < most_nesting && is_among(visible_types, type); ++depth)
    type = assembly.owner_of(type);
  return !type && is_among(visible_members, member);
}

std::string modifiers_of(const Assembly& assembly, Token method) {
  constexpr std::array access{"private ",  "private ",   "private protected ",
                              "internal ", "protected ", "protected internal ",
                              "public ",   "public "};
  const uint32_t flags = assembly.flags_of(method);
  const auto has = [&](uint32_t bit) { return (flags & bit) != 0; };
  std::string words = access[flags & flag::access];
  if (has(flag::is_static)) words += "static ";
  if (has(flag::is_abstract)) return words + "abstract ";
  if (has(flag::is_virtual) && !has(flag::new_slot)) words += has(flag::is_final) ? "sealed override " : "override ";
  if (has(flag::is_virtual) && has(flag::new_slot) && !has(flag::is_final)) words += "virtual ";
  return assembly.implementation(method.row) == Implementation::il ? words : words + "extern ";
}

Token accessed_by(const Assembly& assembly, Token method) {
  const uint32_t row = assembly.accessors.first(method);
  return row != 0 ? assembly.tables.token(column::semantics_owner, row) : Token();
}

std::vector<std::string> attribute_lines(const Assembly& assembly, const Member& method) {
  std::vector<std::string> lines;
  const auto add = [&](Token owner, std::string_view target) {
    if (owner) std::ranges::move(shown_attributes(assembly, owner, target), std::back_inserter(lines));
  };
  const Token accessed = accessed_by(assembly, method.token);
  add(accessed, accessed.is(Table::event) ? "event: " : "property: ");
  add(method.token, "");
  for (const Parameter& parameter : parameters_of(assembly, method)) {
    add(parameter.token, parameter.name + ": ");
    if (const auto value = parameter.token ? constant_of(assembly, parameter.token) : std::nullopt)
      lines.push_back(fmt::format("[{}: DefaultParameterValue({})]", parameter.name, *value));
  }
  return lines;
}

std::vector<Parameter> parameters_of(const Assembly& assembly, const Member& method) {
  const Tables& tables = assembly.tables;
  std::vector<Parameter> parameters(method.signature.parameters.size() + 1);
  for (const uint32_t row : tables.run(column::method_params, method.token.row, parameters.size())) {
    const uint32_t position = tables.number(column::param_position, row);
    if (position >= parameters.size()) continue;
    Parameter& parameter = parameters[position];
    parameter = {{Table::param, row}};
    Gaps ignored;
    attempt(ignored, [&] {
      if (const std::string_view name = tables.text(column::param_name, row); !name.empty())
        parameter.name = identifier(name);
    });
  }
  parameters.front().name = "return";
  return parameters;
}

}  // namespace rea::dotnet
