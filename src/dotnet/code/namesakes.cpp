#include "dotnet/code/namesakes.h"

#include <algorithm>

namespace rea::dotnet {
namespace {

constexpr size_t most_overloads = 64;
constexpr int most_bases = 64;

bool is_same(const Type& one, const Type& other) {
  return one.element == other.element && one.token == other.token && one.number == other.number &&
         std::ranges::equal(one.parts, other.parts, is_same);
}

}  // namespace

Namesakes::Namesakes(const Assembly& assembly) : assembly_(assembly) {
  const Tables& tables = assembly.tables;
  Gaps ignored;  // the symbols have the same
  for (const Table table : {Table::method, Table::field, Table::member_ref}) {
    for (Token member{table, 1}; tables.has(member); ++member.row) {
      attempt(ignored, [&] {
        const Token owner =
            table == Table::member_ref ? read_member(assembly, member).owner.token : assembly.owner_of(member);
        if (table != Table::member_ref || owner.is(Table::type_ref))
          members_[{owner, assembly.name_of(member)}].push_back(member);
      });
    }
  }
  for (const auto& [name, members] : members_) {
    for (const Token member : members) attempt(ignored, [&] { note_hidden(name, member); });
  }
  for (uint32_t row = 1; row <= tables.count(Table::method_impl); ++row) {
    attempt(ignored, [&] {
      const Member declared = read_member(assembly, tables.token(column::override_declaration, row));
      if (declared.owner.token.is(Table::type_def)) hidden_.emplace(declared.owner.token, declared.name);
    });
  }
}

void Namesakes::note_hidden(const Name& name, Token member) {
  const bool overrides = member.is(Table::method) &&
                         (assembly_.flags_of(member) & (flag::is_virtual | flag::new_slot)) == flag::is_virtual;
  if (overrides || name.second.starts_with('.')) return;
  Token base = assembly_.base_of(name.first);
  for (int depth = 0; base && depth < most_bases; ++depth, base = assembly_.base_of(base)) {
    const auto inherited = members_.find({base, name.second});
    if (inherited == members_.end() || hidden_.contains(inherited->first)) continue;
    const auto count = [&](Token token) { return read_member(assembly_, token).signature.parameters.size(); };
    if (inherited->second.size() > most_overloads || std::ranges::count(inherited->second, count(member), count) != 0)
      hidden_.insert(inherited->first);
  }
}

std::vector<bool> Namesakes::deciding_parameters(const Member& method) const {
  const std::vector<Type>& own = method.signature.parameters;
  const auto overloads = members_.find({method.owner.token, method.name});
  const size_t count = overloads == members_.end() ? 0 : overloads->second.size();
  std::vector<bool> decides(own.size(), count > most_overloads);
  if (count < 2 || count > most_overloads) return decides;
  Gaps ignored;
  for (const Token overload : overloads->second) {
    attempt(ignored, [&] {
      const std::vector<Type> other = read_member(assembly_, overload).signature.parameters;
      for (size_t number = 0; other.size() == own.size() && number < own.size(); ++number)
        decides[number] = decides[number] || !is_same(own[number], other[number]);
    });
  }
  return decides;
}

}  // namespace rea::dotnet
