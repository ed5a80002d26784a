#include "dotnet/symbols.h"

#include <fmt/core.h>

#include "domain/crossings.h"
#include "dotnet/metadata/declarations.h"

namespace rea::dotnet {

Symbols::Symbols(const Assembly& assembly, CodeFacts& facts)
    : assembly_(assembly), facts_(facts), allowance_(assembly.file.bytes, "the names") {
  const size_t members = number_of({Table::member_ref, assembly.tables.count(Table::member_ref) + 1});
  exact_names_.resize(members);
  bound_.resize(members);
  by_exact_name_.reserve(members);
  facts.symbols.reserve(members + members / 4);
  for (const Table table : {Table::method, Table::field, Table::member_ref, Table::type_def, Table::type_ref}) {
    for (Token token{table, 1}; assembly.tables.has(token); ++token.row) {
      try {
        allowance_.spend(1);
        table == Table::type_def || table == Table::type_ref ? add_type(token) : add_member(token);
      } catch (const Error& error) {
        const std::string name = fmt::format("token_{:08x}", token.value());
        add_gap(facts.symbol_gaps, fmt::format("{} has no name: {}", name, error.message()));
        add(token, {.name = name, .kind = table == Table::method ? SymbolKind::function : SymbolKind::label});
      }
    }
  }
}

size_t Symbols::number_of(Token member) const {
  const Tables& tables = assembly_.tables;
  return member.row - 1 + (member.table != Table::method ? tables.count(Table::method) : 0) +
         (member.table == Table::member_ref ? tables.count(Table::field) : 0);
}

void Symbols::add(Token token, SymbolFacts symbol) {
  symbol.address = assembly_.address_of(token);
  facts_.symbols.push_back(std::move(symbol));
}

void Symbols::add_type(Token type) {
  SymbolFacts symbol{.name = Speller(assembly_).type(type, Spelling::full), .library = home_of(assembly_, type)};
  allowance_.spend(symbol.name.size() / 4);
  symbol.kind = SymbolKind::data;
  symbol.size = assembly_.tables.row(type).size();
  add(type, std::move(symbol));
}

void Symbols::add_member(Token token) {
  Member member = read_member(assembly_, token);
  const Speller speller(assembly_);
  const std::string& exact_name = exact_names_[number_of(token)] = speller.member(member, Spelling::exact);
  const auto [known, is_new] = by_exact_name_.try_emplace(exact_name, token);
  bound_[number_of(token)] = known->second;
  allowance_.spend(exact_name.size() / 4);
  if (token.is(Table::member_ref) && !is_new) return;

  const Token owner = member.owner.token;
  SymbolFacts symbol{.name = speller.definition(std::move(member)), .mangled = exact_name, .kind = SymbolKind::import};
  allowance_.spend(symbol.name.size() / 4);
  if (token.is(Table::member_ref)) {
    symbol.library = home_of(assembly_, owner);
    symbol.source = NameSource::import_table;
  } else if (token.is(Table::method) && assembly_.implementation(token.row) == Implementation::platform_invoke) {
    PlatformImport import = platform_import(assembly_, token.row);
    // Another assembly knows it by its own name.
    SymbolFacts declared{.name = symbol.name, .mangled = symbol.mangled, .exported = is_visible(assembly_, token)};
    symbol.library = platform_invoke_library(import.library);
    symbol.mangled = std::move(import.entry_point);
    symbol.source = NameSource::import_table;
    add(token, std::exchange(symbol, std::move(declared)));
  } else {
    symbol.kind = token.is(Table::method) ? SymbolKind::function : SymbolKind::data;
    symbol.exported = is_visible(assembly_, token);
    if (token.is(Table::field)) {
      const bool has_data = assembly_.field_data.first(token) != 0;
      symbol.size = (has_data ? assembly_.initial_data(token.row) : assembly_.tables.row(token)).size();
    }
  }
  add(token, std::move(symbol));
}

Token Symbols::bound(Token member) const {
  if (member.table == Table::method_spec) member = assembly_.tables.token(column::instance_method, member.row);
  if (!assembly_.tables.has(member) ||
      !(member.is(Table::method) || member.is(Table::field) || member.is(Table::member_ref)))
    throw damaged(fmt::format("the token {:#010x} names no method or field", member.value()));
  return member.is(Table::member_ref) && bound_[number_of(member)] ? bound_[number_of(member)] : member;
}

const std::string& Symbols::exact_name(Token member) const { return exact_names_[number_of(member)]; }

}  // namespace rea::dotnet
