#include "native/discover/seeds.h"

#include <algorithm>

#include "native/discover/ranges.h"

namespace rea::native {
namespace {

bool holds_code(const Image& image, Address address) {
  const Section* section = image.section_at(address);
  return section != nullptr && section->executable && section->role != SectionRole::stubs &&
         address - section->range.start < section->bytes.size();
}

void add_tables(Knowledge& knowledge, const CodeTables& tables) {
  for (const CodeRange& code : tables.ranges) {
    if (!holds_code(knowledge.image, code.range.start)) continue;
    Start& start = knowledge.starts[code.range.start];
    const bool is_fragment = code.is_fragment || start.standing == Standing::fragment;
    start.standing = is_fragment ? Standing::fragment : Standing::listed;
    start.origin = FunctionOrigin::unwind_table;
    start.confidence = Confidence::observed;
    start.end = std::max(start.end, code.range.end);
    knowledge.landing_pads.insert(knowledge.landing_pads.end(), code.landing_pads.begin(), code.landing_pads.end());
  }
  for (const CodeRange& code : tables.ranges) {
    Start* parent = code.parent ? knowledge.starts.find(*code.parent) : nullptr;
    if (parent != nullptr) parent->fragments.push_back(code.range.start);
  }
  std::ranges::stable_sort(knowledge.landing_pads, {}, [](const LandingPad& pad) { return pad.calls.start; });
}

Start& add_certain(Knowledge& knowledge, Address entry, FunctionOrigin origin) {
  Start& start = knowledge.starts[entry];
  start.standing = Standing::certain;
  start.origin = std::min(start.origin, origin);
  start.confidence = Confidence::observed;
  return start;
}

std::string_view linker_name(const SymbolFacts& symbol) {
  return symbol.mangled.empty() ? symbol.name : symbol.mangled;
}

// "f" for "f.cold" and "f.cold.2".
std::optional<std::string_view> owner_of_cold_part(std::string_view name) {
  const size_t suffix = name.rfind(".cold");
  if (suffix == std::string_view::npos || name.find_first_not_of(".0123456789", suffix + 5) != std::string_view::npos) {
    return std::nullopt;
  }
  return name.substr(0, suffix);
}

void add_symbols(Knowledge& knowledge, const std::vector<SymbolFacts>& symbols) {
  for (const SymbolFacts& symbol : symbols) {
    if (!holds_code(knowledge.image, symbol.address)) continue;
    const AddressRange range{symbol.address, symbol.address + symbol.size};
    if (symbol.kind == SymbolKind::data) knowledge.data_in_code.push_back(range);
    if (symbol.kind != SymbolKind::function) continue;
    const bool was_certain = knowledge.starts[symbol.address].standing == Standing::certain;
    Start& start = add_certain(knowledge, symbol.address, FunctionOrigin::symbol);
    if (owner_of_cold_part(linker_name(symbol)) && !was_certain) start.standing = Standing::fragment;
    if (start.end <= symbol.address) start.end = range.end;
    // The program's own function may share a library function's name, so a name is trusted only where the code
    // cannot tell.
    const Returns returns = returns_by_name(linker_name(symbol));
    if (returns == Returns::never && symbol.name.starts_with('_')) start.returns = returns;
  }
}

void add_entries(Knowledge& knowledge, const std::vector<Address>& given) {
  const Image& image = knowledge.image;
  std::vector<Address> entries = given;
  for (Address& entry : entries) entry = untagged(image, entry);
  if (image.entry) entries.push_back(*image.entry);
  for (const Place& place : image.other_entries) entries.push_back(place.address);
  for (const Address entry : entries) {
    if (holds_code(image, entry)) add_certain(knowledge, entry, FunctionOrigin::entry_point);
  }
}

// An unwind table does not say which of ARM's instruction sets a function is in.
void choose_instruction_sets(Knowledge& knowledge, std::map<Address, bool> is_thumb,
                             const std::vector<Address>& given) {
  const Image& image = knowledge.image;
  for (const Address entry : image.thumb_entries) is_thumb.try_emplace(entry, true);
  for (const Address entry : given) is_thumb.try_emplace(untagged(image, entry), entry.value % 2 != 0);
  if (image.entry) is_thumb.try_emplace(*image.entry, false);
  for (auto& [entry, start] : knowledge.starts) {
    const auto stated = is_thumb.find(entry);
    start.is_thumb =
        image.is_all_thumb || (stated != is_thumb.end() ? stated->second : knowledge.looks_like_thumb(entry));
    knowledge.has_thumb |= start.is_thumb;
  }
  knowledge.has_thumb |= image.is_all_thumb;
}

void add_stubs(Knowledge& knowledge) {
  for (auto& [entry, start] : knowledge.starts) {
    const auto stub = start.origin == FunctionOrigin::unwind_table || knowledge.image.format == Format::pe
                          ? knowledge.linkage.stub_at(entry, knowledge.decoder)
                          : std::nullopt;
    // A compiler describes its own functions in the tables, and a linker does not describe its stubs one by one.
    if (stub && start.end != stub->range.end) start = stub_start(knowledge, *stub);
  }
  for (const Stub& stub : knowledge.linkage.listed_stubs(knowledge.decoder)) {
    knowledge.starts[stub.range.start] = stub_start(knowledge, stub);
  }
}

}  // namespace

Start stub_start(const Knowledge& knowledge, const Stub& stub) {
  return {.standing = Standing::certain,
          .origin = FunctionOrigin::stub,
          .confidence = Confidence::derived,
          .returns = knowledge.linkage.slot_at(stub.slot)->returns,
          .end = stub.range.end,
          .stub = stub,
          .is_thumb = stub.is_thumb};
}

void seed(Knowledge& knowledge, const CodeTables& tables, const std::vector<SymbolFacts>& symbols,
          const std::vector<Address>& entry_points) {
  knowledge.data_in_code = tables.data_in_code;
  add_tables(knowledge, tables);
  add_symbols(knowledge, symbols);
  add_entries(knowledge, entry_points);
  if (knowledge.image.architecture == Architecture::arm)
    choose_instruction_sets(knowledge, tables.is_thumb, entry_points);
  add_stubs(knowledge);
  knowledge.data_in_code = merged(std::move(knowledge.data_in_code));
}

void apply_repairs(Knowledge& knowledge, const std::map<Address, Repair>& repairs) {
  for (const auto& [address, repair] : repairs) {
    if (repair.targets) knowledge.given_targets[address] = *repair.targets;
    if (repair.no_return) {
      const Returns returns = knowledge.given_returns[address] = *repair.no_return ? Returns::never : Returns::maybe;
      if (const Start* start = knowledge.start_at(address); start != nullptr && start->stub)
        knowledge.given_returns[start->stub->slot] = returns;
    }
    if (repair.is_function == false) {
      knowledge.removed.insert(address.value);
      knowledge.withdrawn.insert(address.value);
      // What a table lists may still be part of another function.
      Start* start = knowledge.starts.find(address);
      if (start != nullptr && start->end > address) {
        start->standing = Standing::fragment;
      } else {
        knowledge.starts.erase(address);
      }
    } else if (repair.is_function == true && holds_code(knowledge.image, address)) {
      const Territory around = knowledge.territory_of(address);
      const bool is_thumb = knowledge.is_thumb_at(address);
      Start& start = knowledge.starts[address];
      start.is_thumb = is_thumb;
      start.standing = Standing::certain;
      start.origin = std::min(start.origin, FunctionOrigin::analyst);
      if (around.is_listed) start.end = std::max(start.end, around.range.end);
    }
  }
}

}  // namespace rea::native
