#include "dotnet/symbols.h"

#include <fmt/core.h>

#include "domain/crossings.h"

namespace rea::dotnet {

Symbols::Symbols(const Assembly& assembly, CodeFacts& facts)
    : assembly_(assembly), facts_(facts), allowance_(assembly.file.bytes, "the names") {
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

void Symbols::add(Token token, SymbolFacts symbol) {
  symbol.address = assembly_.address_of(token);
  facts_.symbols.push_back(std::move(symbol));
}

void Symbols::add_type(Token type) {
  SymbolFacts symbol{.name = Speller(assembly_).type(type, Spelling::full), .library = home_of(assembly_, type)};
  allowance_.spend(symbol.name.size() / 4);
  add(type, std::move(symbol));
}

void Symbols::add_member(Token token) {
  const Member member = read_member(assembly_, token);
  const Speller speller(assembly_);
  const auto [known, is_new] = by_exact_name_.try_emplace(speller.member(member, Spelling::exact), token);
  by_token_[token.value()] = &*known;
  allowance_.spend(known->first.size() / 4);
  if (token.is(Table::member_ref) && !is_new) return;

  SymbolFacts symbol{.name = speller.definition(member), .mangled = known->first, .kind = SymbolKind::import};
  allowance_.spend(symbol.name.size() / 4);
  if (token.is(Table::member_ref)) {
    symbol.library = member.owner.is_named() ? home_of(assembly_, member.owner.token) : "";
    symbol.source = NameSource::import_table;
  } else if (token.is(Table::method) && assembly_.implementation(token.row) == Implementation::platform_invoke) {
    PlatformImport import = platform_import(assembly_, token.row);
    // Another assembly knows it by its own name.
    SymbolFacts declared{.name = symbol.name, .mangled = symbol.mangled, .exported = true};
    symbol.library = platform_invoke_library(import.library);
    symbol.mangled = std::move(import.entry_point);
    symbol.source = NameSource::import_table;
    add(token, std::exchange(symbol, std::move(declared)));
  } else {
    symbol.kind = token.is(Table::method) ? SymbolKind::function : SymbolKind::data;
    symbol.exported = true;
    if (token.is(Table::field)) symbol.size = assembly_.initial_data(token.row).size();
  }
  add(token, std::move(symbol));
}

Token Symbols::bound(Token member) const {
  if (member.table == Table::method_spec) member = assembly_.tables.token(column::instance_method, member.row);
  if (!assembly_.tables.has(member) ||
      !(member.is(Table::method) || member.is(Table::field) || member.is(Table::member_ref)))
    throw damaged(fmt::format("the token {:#010x} names no method or field", member.value()));
  const auto known = member.is(Table::member_ref) ? by_token_.find(member.value()) : by_token_.end();
  return known != by_token_.end() ? known->second->second : member;
}

const std::string& Symbols::exact_name(Token member) const {
  const auto known = by_token_.find(member.value());
  if (known == by_token_.end()) throw damaged(fmt::format("token_{:08x} has no name", member.value()));
  return known->second->first;
}

}  // namespace rea::dotnet
