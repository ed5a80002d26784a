#include "dotnet/code/dispatch.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "dotnet/metadata/declarations.h"

namespace rea::dotnet {
namespace {

constexpr int most_bases = 64;

// A parameter of the declaring type may have become anything in the type that derives from it.
bool may_become(const Type& declared, const Type& actual) {
  return declared.is(Element::type_parameter) ||
         (declared.element == actual.element && declared.token == actual.token && declared.number == actual.number &&
          std::ranges::equal(declared.parts, actual.parts, may_become));
}

}  // namespace

bool may_override_outside(const Assembly& assembly, Token method) {
  const uint32_t flags = assembly.flags_of(method);
  if ((flags & (flag::is_virtual | flag::is_abstract)) != flag::is_virtual) return false;
  // An interface is implemented by a public method, or explicitly by a final one.
  const bool may_implement = (flags & flag::access) == flag::is_public || (flags & flag::is_final) != 0;
  const auto starts_slot = [&](const RowIndex::Entry& other) {
    const Token token{Table::method, other.row};
    return (assembly.flags_of(token) & flag::new_slot) != 0 && assembly.name_of(token) == assembly.name_of(method) &&
           assembly.tables.number(column::method_signature, other.row) ==
               assembly.tables.number(column::method_signature, method.row);
  };
  Token type = assembly.owner_of(method);
  for (int depth = 0; type.is(Table::type_def) && depth < most_bases; ++depth, type = assembly.base_of(type)) {
    for (const auto& [owner, row] : assembly.interfaces.of(type)) {
      if (may_implement &&
          read_type(assembly.tables, assembly.tables.token(column::interface_type, row)).token.is(Table::type_ref))
        return true;
    }
    if (depth == 0 ? (flags & flag::new_slot) != 0 : std::ranges::any_of(assembly.methods_of(type), starts_slot))
      return false;
  }
  return static_cast<bool>(type);
}

Dispatch::Dispatch(const Assembly& assembly, Gaps& gaps)
    : assembly_(assembly),
      allowance_(assembly.file.bytes, "the overrides of virtual methods"),
      bases_(assembly.tables.count(Table::type_def) + 1) {
  const Tables& tables = assembly.tables;
  for (uint32_t row = 1; row < bases_.size(); ++row) {
    attempt(gaps, [&] {
      bases_[row] = assembly.base_of({Table::type_def, row});
      for (const Type& super : supertypes_of(assembly, {Table::type_def, row})) subtypes_.emplace(super.token, row);
    });
  }
  for (uint32_t row = 1; row <= tables.count(Table::method); ++row) {
    const Token method{Table::method, row};
    if ((assembly.flags_of(method) & (flag::is_virtual | flag::is_abstract)) == flag::is_virtual)
      attempt(gaps, [&] { virtual_methods_[assembly.name_of(method)].emplace(assembly.owner_of(method).row, row); });
  }
  for (uint32_t row = 1; row <= tables.count(Table::method_impl); ++row) {
    attempt(gaps, [&] {
      const Token body = tables.token(column::override_body, row);
      if (!body.is(Table::method) || (assembly.flags_of(body) & flag::is_abstract) != 0) return;
      const Member declared = read_member(assembly, tables.token(column::override_declaration, row));
      std::string name = Speller(assembly).member(declared, Spelling::exact);
      allowance_.spend(name.size());
      explicit_overrides_[std::move(name)].push_back(body.row);
    });
  }
}

const Dispatch::Family& Dispatch::family_of(Token type) {
  if (const auto known = families_.find(type); known != families_.end()) return known->second;
  std::set<uint32_t> heirs, lenders;
  for (std::vector pending{type}; !pending.empty();) {
    auto [next, end] = subtypes_.equal_range(pending.back());
    for (pending.pop_back(); next != end; ++next) {
      allowance_.spend(4);
      if (heirs.insert(next->second).second) pending.push_back({Table::type_def, next->second});
    }
  }
  for (const uint32_t heir : heirs) {
    for (Token base = bases_[heir]; base.is(Table::type_def) && lenders.insert(base.row).second;
         base = bases_[base.row])
      allowance_.spend(4);
  }
  return families_[type] = {{heirs.begin(), heirs.end()}, {lenders.begin(), lenders.end()}};
}

// Only the family of a type that is defined here can override its methods, so the smaller of the two is searched.
std::vector<uint32_t> Dispatch::namesakes_of(const Member& declared) {
  std::vector<uint32_t> rows;
  const auto named = virtual_methods_.find(declared.name);
  if (named == virtual_methods_.end() || !declared.owner.is_named()) return rows;
  const Family& family = family_of(declared.owner.token);
  const size_t relatives = family.heirs.size() + family.lenders.size();
  if (declared.owner.token.is(Table::type_def) && relatives < named->second.size()) {
    allowance_.spend(relatives);
    std::vector<uint32_t> owners;
    std::ranges::set_union(family.heirs, family.lenders, std::back_inserter(owners));
    for (const uint32_t owner : owners) {
      for (auto [next, end] = named->second.equal_range(owner); next != end; ++next) rows.push_back(next->second);
    }
  } else {
    for (const auto& [owner, row] : named->second) rows.push_back(row);
  }
  allowance_.spend(rows.size());
  return rows;
}

bool Dispatch::overrides(uint32_t method, const Member& declared) {
  const Token type = declared.owner.token;
  const Token owner = assembly_.owner_of({Table::method, method});
  const Family& family = family_of(type);
  const bool is_heir = std::ranges::binary_search(family.heirs, owner.row);
  const bool takes_old_slot = (assembly_.flags_of({Table::method, method}) & flag::new_slot) == 0;
  if (type.is(Table::type_def) && (assembly_.flags_of(type) & flag::interface) == 0) return is_heir && takes_old_slot;
  if (is_heir || std::ranges::binary_search(family.lenders, owner.row)) return true;
  if (type.is(Table::type_def) || !takes_old_slot) return false;
  // What another assembly's class derives from is not known here.
  Token root = owner;
  for (int depth = 0; root.is(Table::type_def) && depth < most_bases; ++depth) root = bases_[root.row];
  const auto is_object = [&](Token token) { return assembly_.is_system_type(token, "Object"); };
  return is_object(type) ||
         (root.is(Table::type_ref) && !is_object(root) && !assembly_.is_system_type(root, "ValueType"));
}

std::vector<uint32_t> Dispatch::overriders(const Member& declared, const std::string& exact_name) {
  std::vector<uint32_t> rows;
  if (const auto named = explicit_overrides_.find(exact_name); named != explicit_overrides_.end()) rows = named->second;
  for (const uint32_t row : namesakes_of(declared)) {
    if (Token{Table::method, row} == declared.token || !overrides(row, declared)) continue;
    // The method's own gap says why its signature cannot be read.
    Gaps ignored;
    attempt(ignored, [&] {
      const Signature actual = read_signature(assembly_.tables, assembly_.tables.blob(column::method_signature, row));
      if (actual.arity == declared.signature.arity && may_become(declared.signature.result, actual.result) &&
          std::ranges::equal(declared.signature.parameters, actual.parameters, may_become))
        rows.push_back(row);
    });
  }
  allowance_.spend(rows.size());
  sort_unique(rows);
  return rows;
}

}  // namespace rea::dotnet
