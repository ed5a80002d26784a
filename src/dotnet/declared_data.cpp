#include "dotnet/declared_data.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "dotnet/metadata/attributes.h"
#include "dotnet/metadata/declarations.h"

namespace rea::dotnet {
namespace {

// In no order, since moving a member changes nothing.
std::vector<std::string> lines_of(const Assembly& assembly, Token type, native::Allowance& allowance) {
  const Speller speller(assembly);
  std::vector<std::string> lines;
  const auto add = [&](std::string line) {
    allowance.spend(line.size() / 4);
    lines.push_back(std::move(line));
  };
  add(type_declaration(assembly, type));
  for (const Type& super : supertypes_of(assembly, type)) add(speller.type(super, Spelling::exact));
  for (const auto& [owner, row] : assembly.fields_of(type)) {
    const Member field = read_member(assembly, {Table::field, row});
    if (field.name.starts_with('<')) continue;
    std::string line = fmt::format("{} {} = {}", assembly.flags_of(field.token), speller.member(field, Spelling::exact),
                                   constant_of(assembly, field.token).value_or(""));
    for (const Attribute& attribute : attributes_of(assembly, field.token)) line += ' ' + attribute.text;
    add(std::move(line));
  }
  for (const auto& [owner, row] : assembly.methods_of(type)) {
    if (assembly.implementation(row) != Implementation::platform_invoke) continue;
    const Member method = read_member(assembly, {Table::method, row});
    const PlatformImport import = platform_import(assembly, row);
    add(fmt::format("{} {} = {} in {}, {}", joined(attribute_lines(assembly, method), " "),
                    speller.member(method, Spelling::exact), import.entry_point, import.library,
                    assembly.tables.number(column::import_flags, assembly.platform_imports.first(method.token))));
  }
  return lines;
}

bool is_generated(const Assembly& assembly, Token type) {
  for (size_t depth = 0; type && depth < most_nesting; ++depth, type = assembly.owner_of(type)) {
    if (assembly.name_of(type).starts_with('<') && assembly.name_of(type) != "<Module>") return true;
  }
  return false;
}

}  // namespace

std::vector<LooseData> declared_data(const Assembly& assembly, Gaps& gaps) {
  native::Allowance allowance(assembly.file.bytes, "the declarations of types");
  std::vector<LooseData> found;
  for (Token type{Table::type_def, 1}; assembly.tables.has(type); ++type.row) {
    attempt(gaps, [&] {
      allowance.spend(1);
      if (is_generated(assembly, type)) return;
      std::vector<std::string> lines = lines_of(assembly, type, allowance);
      std::ranges::sort(lines);
      const std::string text = joined(lines, "\n");
      const Address row = assembly.address_of(type);
      found.push_back({row, row + 1, sha256(as_bytes(text))});
    });
  }
  return found;
}

}  // namespace rea::dotnet
