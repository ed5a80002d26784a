#include "domain/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/reflect.h"
#include "base/text.h"
#include "domain/brief_names.h"
#include "domain/imports.h"
#include "domain/made_up_names.h"
#include "domain/member_names.h"
#include "domain/positions.h"
#include "domain/registered_functions.h"
#include "domain/source_names.h"

namespace rea {
namespace {

using Symbol = CodeIndex::Symbol;

// "int ns::f<char>" gives "int ns::f"; "f[abi:cxx11]" gives "f", and so does Rust's "f::h" with a hash.
std::string_view without_decoration(std::string_view name) {
  constexpr size_t hash_length = 19;
  if (name.size() > hash_length && name.substr(name.size() - hash_length).starts_with("::h")) {
    return name.substr(0, name.size() - hash_length);
  }
  int depth = 0;
  for (size_t at = name.size(); name.ends_with('>') && at-- > 0;) {
    if (name[at] == '>') ++depth;
    if (name[at] == '<' && --depth == 0) name = name.substr(0, at);
  }
  return name.substr(0, name.rfind("[abi:"));
}

bool ends_in_part(std::string_view name, std::string_view part) {
  return name.ends_with(part) &&
         (name.size() == part.size() || std::string_view(":. *&").contains(name[name.size() - part.size() - 1]));
}

// By destination, so that an import's stub and slots are one candidate.
std::map<Address, const Symbol*> symbols_named(const CodeIndex& index, std::string_view text) {
  const auto name = [&](const Symbol& symbol) { return index.text(symbol.name); };
  const bool may_be_brief = text.contains("std::");
  const std::array<std::function<bool(const Symbol&)>, 6> strictest_first{
      [&](const Symbol& symbol) { return name(symbol) == text || index.text(symbol.mangled) == text; },
      [&](const Symbol& symbol) { return text.contains('\\') && escaped(name(symbol)) == text; },
      [&](const Symbol& symbol) { return name(symbol).starts_with(text) && without_parameters(name(symbol)) == text; },
      [&](const Symbol& symbol) {
        if (!name(symbol).contains(text)) return false;
        const std::string_view bare = without_parameters(name(symbol));
        return ends_in_part(name(symbol), text) || ends_in_part(bare, text) ||
               ends_in_part(without_decoration(bare), text);
      },
      [&](const Symbol& symbol) { return may_be_brief && brief_name(name(symbol)) == text; },
      [&](const Symbol& symbol) {
        if (!may_be_brief) return false;
        const std::string brief = brief_name(name(symbol));
        return ends_in_part(brief, text) || ends_in_part(without_parameters(brief), text);
      }};
  std::map<Address, const Symbol*> found;
  for (const auto& matches : strictest_first) {
    for (const Symbol& symbol : index.symbols()) {
      if (matches(symbol)) found.emplace(index.destination(symbol.address), &symbol);
    }
    if (!found.empty()) break;
  }
  return found;
}

[[noreturn]] void fail_ambiguous(std::string_view text, const std::vector<std::string>& candidates, size_t total) {
  throw Error(ErrorCode::ambiguous, fmt::format("{} could mean {} places", in_quotes(text), total),
              "Call again with one of the candidates.")
      .with("candidates", to_json(candidates));
}

// Bytecode imports many methods with the short names of its own, as an override does the one that it calls.
void prefer_own_methods(const CodeIndex& index, std::map<Address, const Symbol*>& found) {
  const auto is_other = [&](const auto& row) {
    return index.function_at(row.first) == nullptr && !native_call_at(index, row.first);
  };
  if (!std::ranges::all_of(found, is_other)) std::erase_if(found, is_other);
}

std::optional<Address> sole_of(const CodeModel& model, std::string_view text, std::map<Address, const Symbol*> found) {
  const CodeIndex& index = model.index();
  constexpr size_t most_candidates = 10;
  constexpr size_t longest_candidate = 200;
  if (is_bytecode(model)) prefer_own_methods(index, found);
  // Each script that imports a function has a variable of its name.
  const auto is_variable = [](const auto& row) {
    return row.second->kind == SymbolKind::data && row.second->source == NameSource::declaration;
  };
  if (!std::ranges::all_of(found, is_variable)) std::erase_if(found, is_variable);
  if (found.empty()) return std::nullopt;
  if (found.size() == 1) return found.begin()->second->address;
  std::vector<std::string> candidates;
  for (const auto& [address, symbol] : found) {
    if (candidates.size() == most_candidates) break;
    const std::string_view name = index.text(symbol->name);
    // The whole name of a method tells it from its overloads.
    const bool is_enough =
        is_bytecode(model) && !symbol->name_is_shared && name.size() <= longest_candidate && name != text;
    candidates.push_back(is_enough ? std::string(name) : shortened(name, longest_candidate) + '@' + hex(address));
  }
  fail_ambiguous(text, candidates, found.size());
}

std::optional<Address> by_name(const CodeModel& model, std::string_view text) {
  return sole_of(model, text, symbols_named(model.index(), text));
}

// As pseudocode and listings of bytecode spell a member: with a keyword for its type, or with type arguments.
std::optional<Address> by_spelling(const CodeModel& model, std::string_view text) {
  const std::string spelled = with_keyword_expanded(text);
  if (const auto named = spelled != text ? by_name(model, spelled) : std::nullopt) return named;
  if (!spelled.contains('<')) return std::nullopt;
  const CodeIndex& index = model.index();
  std::map<Address, const Symbol*> found;
  for (const Symbol& symbol : index.symbols()) {
    if (is_instance_of(spelled, index.text(symbol.name))) found.emplace(index.destination(symbol.address), &symbol);
  }
  return sole_of(model, text, std::move(found));
}

// A member's class, and then the name that an analyst gave it.
std::optional<Address> by_class_and_new_name(const CodeModel& model, std::string_view text) {
  const auto [owner, own] = split_owner(text);
  const auto address = owner.empty() ? std::nullopt : model.annotations().named(own);
  if (!address) return std::nullopt;
  const auto is_in_owner = [&](const Symbol& symbol) {
    return is_instance_of(owner, split_owner(model.index().text(symbol.name)).first);
  };
  return std::ranges::any_of(model.index().symbols_at(*address), is_in_owner) ? address : std::nullopt;
}

// Bare digits are hex to objdump and decimal to a model that sent a JSON number.
std::optional<Address> by_bare_number(const CodeModel& model, std::string_view text) {
  const auto mapped = [&](int base) {
    const auto value = parse_unsigned(text, base);
    return value && model.region_at(Address{*value}) != nullptr ? std::optional(Address{*value}) : std::nullopt;
  };
  const auto as_hex = mapped(16);
  const auto as_decimal = text.starts_with('0') ? std::nullopt : mapped(10);
  if (as_hex && as_decimal && as_hex != as_decimal) fail_ambiguous(text, {hex(*as_hex), hex(*as_decimal)}, 2);
  return as_hex ? as_hex : as_decimal;
}

std::optional<Address> find(const CodeModel& model, std::string_view text) {
  const std::optional<Address> spelled = parse_address(text);
  if (spelled && (text.starts_with("0x") || name_at(model.index(), *spelled) == text)) return spelled;
  if (const auto named = model.annotations().named(text)) return named;
  if (const auto named = by_name(model, text)) return named;
  if (const auto renamed = model.annotations().formerly_named(text)) return renamed;
  if (spelled) return spelled;
  if (const size_t at = text.rfind("@0x"); at != std::string_view::npos) {
    if (const auto address = parse_address(text.substr(at + 1))) return address;
  }
  // As binutils prints them: puts@plt, memcpy@@GLIBC_2.14. An offset is no part of such an ending.
  if (const size_t at = text.find('@'); at != std::string_view::npos && at > 0 && !text.substr(at).contains('+'))
    return by_name(model, text.substr(0, at));
  return by_bare_number(model, text);
}

std::optional<Address> find_with_offset(const CodeModel& model, std::string_view text) {
  if (const auto address = find(model, text)) return address;
  const size_t plus = text.rfind('+');
  if (plus == std::string_view::npos || plus == 0) return std::nullopt;
  const std::string_view digits = text.substr(plus + 1);
  const auto offset = digits.starts_with("0x") ? parse_unsigned(digits.substr(2), 16) : parse_unsigned(digits, 10);
  const auto base = offset ? find(model, text.substr(0, plus)) : std::nullopt;
  return base ? std::optional(*base + *offset) : std::nullopt;
}

[[noreturn]] void fail_unknown_name(const CodeModel& model, std::string_view text) {
  const CodeIndex& index = model.index();
  std::vector<std::string_view> names;
  for (const Symbol& symbol : index.symbols()) {
    if (symbol.source != NameSource::stub) names.push_back(without_parameters(index.text(symbol.name)));
  }
  const std::vector<std::string> near = near_names(text, names);
  throw Error(ErrorCode::not_found, fmt::format("nothing is named {}", in_quotes(text)),
              near.empty() ? fmt::format("Find it with search or trace_feature; {} file has few names.",
                                         is_source(model)     ? "a minified"
                                         : is_bytecode(model) ? "an obfuscated or stripped"
                                                              : "a stripped")
                           : "Call again with one of the near names, or use search.")
      .with("near_names", to_json(near));
}

[[noreturn]] void fail_unmapped(const CodeModel& model, Address address) {
  const std::vector<Region>& regions = model.program().regions();
  const std::string span =
      regions.empty() ? ""
                      : fmt::format(" ({} to {})", hex(regions.front().range.start), hex(regions.back().range.end));
  throw Error(
      ErrorCode::not_found, fmt::format("{} lies in none of the file's sections{}", hex(address), span),
      "Give the file's own virtual address, not a file offset or one that was rebased. Headers may be in no section.");
}

}  // namespace

std::string_view without_parameters(std::string_view name) {
  if (name.substr(name.rfind(')') + 1).starts_with('.')) return name;
  int depth = 0;
  for (size_t at = name.rfind(')'); at != std::string_view::npos && at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

std::string name_of(const CodeIndex& index, const Symbol& symbol) {
  const std::string name(index.text(symbol.name));
  return symbol.name_is_shared ? name + '@' + hex(symbol.address) : name;
}

std::optional<std::string> name_at(const CodeIndex& index, Address address) {
  if (const auto symbols = index.symbols_at(address); !symbols.empty()) return name_of(index, symbols.front());
  if (index.function_at(address) != nullptr) return made_up_name(address);
  if (const Symbol* symbol = index.symbol_containing(address)) {
    return name_of(index, *symbol) + '+' + hex(address - symbol->address);
  }
  return std::nullopt;
}

Place place_at(const CodeIndex& index, Address address) {
  return {address, name_at(index, address).value_or(hex(address))};
}

std::optional<std::string> string_at(const CodeIndex& index, Address address, size_t limit) {
  const CodeIndex::String* string = index.string_containing(address);
  if (string == nullptr) return std::nullopt;
  std::string_view text = index.text(string->text);
  const uint64_t offset = address - string->range.start;
  const size_t unit = unit_of(string->encoding);
  if (unit == 1) return shortened(text.substr(std::min(offset, text.size())), limit);
  for (uint64_t skipped = 0; skipped < offset && !text.empty();) {
    const CodePoint point = first_code_point(text);
    skipped += point.value > 0xffff ? 4 : unit;
    text.remove_prefix(point.length);
  }
  return shortened(text, limit);
}

bool is_import(const CodeIndex& index, Address address) { return import_at(index, address) != nullptr; }

bool may_be_code(const CodeModel& model, Address address) {
  const Region* region = model.region_at(address);
  return region != nullptr && region->executable && model.index().string_containing(address) == nullptr &&
         !is_variable(model, address) && (!is_bytecode(model) || model.index().function_containing(address) != nullptr);
}

Address resolve(const CodeModel& model, std::string_view text) {
  // This much needs no index.
  if (const auto plain = text.starts_with("0x") ? parse_address(text) : std::nullopt;
      plain && model.region_at(*plain) != nullptr)
    return *plain;
  if (const auto address = find_in_source(model, text, false)) return *address;
  auto address = find_with_offset(model, trimmed(text).empty() ? text : trimmed(text));
  if (!address && is_bytecode(model)) address = by_class_and_new_name(model, trimmed(text));
  if (!address && is_bytecode(model)) address = by_spelling(model, trimmed(text));
  if (!address) fail_unknown_name(model, text);
  if (model.region_at(*address) == nullptr && model.index().symbols_at(*address).empty())
    fail_unmapped(model, *address);
  return *address;
}

void require_bytes(const Region& region, Address address) {
  if (region.zero_filled || address - region.range.start < region.bytes.size()) return;
  if (region.bytes.empty() && region.file_offset.value == 0) {
    throw Error(ErrorCode::not_found,
                fmt::format("{} is in {}, of which the file holds no bytes", hex(address), region.name),
                "xrefs gives the functions that write it.");
  }
  throw Error(ErrorCode::unsupported_target, fmt::format("the file ends before {} in {}", hex(address), region.name),
              "Give a whole copy of the file.");
}

const CodeIndex::Function& resolve_function(const CodeModel& model, std::string_view text) {
  const CodeIndex& index = model.code();
  const std::optional<Address> in_source = find_in_source(model, text, true);
  const Address address = index.destination(in_source ? *in_source : resolve_with_registered(model, text));
  const CodeIndex::Function* function = index.function_containing(address);
  if (function != nullptr && !is_variable(model, address)) return *function;

  if (const auto destination = native_call_at(index, address)) {
    throw Error(ErrorCode::not_found, fmt::format("the code of {} is {}", place_at(index, address).name, *destination),
                "Give as the target the folder or the package that holds both.");
  }
  const Region* region = model.region_at(address);
  if (region != nullptr) require_bytes(*region, address);
  if (may_be_code(model, address)) {
    throw Error(
        ErrorCode::not_found, fmt::format("no function was found at {} in {}", hex(address), region->name),
        fmt::format(R"(If one starts there, annotate with [{{"function": "{}", "define": true}}].)", hex(address)));
  }
  throw Error(
      ErrorCode::not_found,
      fmt::format("{} is {}", place_at(index, address).name,
                  is_import(index, address) ? "an import: its code is in another file" : "data, not a function"),
      "xrefs gives the functions that use it.");
}

}  // namespace rea
