#include "providers/bridge/facts.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "native/discover/ranges.h"
#include "native/load/demangle.h"
#include "native/load/layout.h"

namespace rea::bridge {
namespace {

using native::SectionRole;

class FactMaker {
 public:
  FactMaker(const native::Image& image, std::vector<SymbolFacts> file_symbols) : image_(image) {
    facts_.symbols = std::move(file_symbols);
    for (const SymbolFacts& symbol : facts_.symbols) file_names_.emplace(symbol.address, symbol.name);
  }

  CodeFacts make(Inventory inventory, const native::CodeTables& tables) && {
    std::erase_if(inventory.functions, [&](const EngineFunction& function) {
      return image_.bytes_at(function.entry).empty() || !entries_.insert(function.entry).second;
    });
    add_imports(inventory.imports);
    for (const EngineFunction& function : inventory.functions) {
      if (function.stub_for && entries_.contains(*function.stub_for))
        forwards_.try_emplace(function.entry, *function.stub_for);
    }
    for (const auto& [slot, target] : image_.relocations) {
      if (role_at(slot) == SectionRole::slots) forwards_.try_emplace(slot, target);
    }
    for (const auto& [from, to] : forwards_) facts_.forwards.push_back({from, destination(from)});
    for (const EngineFunction& function : inventory.functions) add_function(function);
    add_names(inventory.names);
    add_strings(inventory.strings);
    add_pointers(inventory.pointers);
    find_unclaimed();
    facts_.code_gaps = std::move(inventory.code_gaps);
    declare_missed_handlers(tables);
    for (FunctionFacts& function : facts_.functions) std::ranges::stable_sort(function.flows, {}, &Flow::from);
    facts_.string_gaps = std::move(inventory.string_gaps);
    return std::move(facts_);
  }

 private:
  std::optional<SectionRole> role_at(Address address) const {
    const native::Section* section = image_.section_at(address);
    return section != nullptr ? std::optional(section->role) : std::nullopt;
  }

  bool is_own_data(Address address) const {
    const auto role = role_at(address);
    return role && role != SectionRole::metadata && role != SectionRole::slots;
  }

  // A slot may hold the address of a stub.
  Address destination(Address address) const {
    for (int hop = 0; hop < 2 && forwards_.contains(address); ++hop) address = forwards_.at(address);
    return address;
  }

  // Each engine decorates an import's name in its own way.
  static std::string_view plain(std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of("._"), name.size()));
    return name.substr(0, name.find('@', 1));
  }

  void add_imports(const std::vector<EngineImport>& imports) {
    std::multimap<std::string_view, const EngineImport*> exact, near;
    for (const EngineImport& import : imports)
      exact.emplace(import.name, &import), near.emplace(plain(import.name), &import);
    for (const native::Import& import : image_.imports) {
      std::vector<Address> addresses;
      const auto [first, last] =
          exact.contains(import.name) ? exact.equal_range(import.name) : near.equal_range(plain(import.name));
      for (const auto& [name, known] : std::ranges::subrange(first, last))
        std::ranges::copy(known->addresses, std::back_inserter(addresses));
      std::ranges::copy_if(import.slots, std::back_inserter(addresses), [&](Address slot) {
        return slot == import.slots.front() || role_at(slot) == SectionRole::slots;
      });
      auto own = std::ranges::find_if(addresses, [&](Address address) { return entries_.contains(address); });
      if (own == addresses.end())
        own = std::ranges::find_if(addresses, [&](Address address) { return role_at(address).has_value(); });
      if (own == addresses.end()) continue;
      const std::string name = native::demangled(import.name);
      imported_.insert(addresses.begin(), addresses.end());
      for (const Address slot : import.slots) import_in_.emplace(slot, *own);
      facts_.symbols.push_back({*own, 0, name, name == import.name ? "" : import.name, import.library,
                                SymbolKind::import, NameSource::import_table});
      for (const Address other : addresses) {
        if (other != *own) forwards_.try_emplace(other, *own);
      }
    }
  }

  void add_function(const EngineFunction& function) {
    const bool is_stub = imported_.contains(function.entry) || forwards_.contains(function.entry);
    const FunctionOrigin origin = is_stub                                ? FunctionOrigin::stub
                                  : file_names_.contains(function.entry) ? FunctionOrigin::symbol
                                  : function.entry == image_.entry       ? FunctionOrigin::entry_point
                                                                         : FunctionOrigin::engine;
    FunctionFacts facts{function.entry,
                        origin,
                        origin == FunctionOrigin::engine || is_stub ? Confidence::derived : Confidence::observed,
                        function.no_return,
                        false,
                        {{function.entry, function.entry + 1}}};
    for (const auto& [start, end] : function.ranges) {
      if (start < end)
        facts.ranges.push_back({start, start + std::min<uint64_t>(end - start, image_.bytes_at(start).size())});
    }
    std::erase_if(facts.ranges, [](const AddressRange& range) { return range.size() == 0; });
    facts.ranges = native::merged(std::move(facts.ranges));
    for (const auto& [from, to, kind] : function.references) {
      const Address target = destination(to);
      if (image_.section_at(target) != nullptr && !(is_stub && target == function.entry))
        facts.references.push_back({from, target, kind});
    }
    // A call through a slot is also a read of it, and the call says more.
    const auto ends = [](const Reference& reference) { return std::pair(reference.from, reference.to); };
    const auto rank = [](const Reference& reference) {
      return reference.kind == ReferenceKind::read ? ReferenceKind::address : reference.kind;
    };
    std::ranges::sort(facts.references, {}, [&](const Reference& reference) {
      return std::tuple(ends(reference), rank(reference), reference.kind);
    });
    facts.references.erase(std::ranges::unique(facts.references, {}, ends).begin(), facts.references.end());
    for (const auto& [from, to, kind] : function.flows) facts.flows.push_back({from, to, kind});
    if (!is_stub) reopen_calls_through_variables(facts, function.references);
    facts_.functions.push_back(std::move(facts));
  }

  // An engine takes a variable's first value for the target, though the program may store another.
  void reopen_calls_through_variables(FunctionFacts& function, const std::vector<EngineReference>& references) const {
    std::set<Address> first_values;
    for (const auto& [from, to, kind] : references) {
      if (kind != ReferenceKind::read && kind != ReferenceKind::data) continue;
      if (!is_own_data(to) || !image_.section_at(to)->writable) continue;
      if (const auto import = import_in_.find(to); import != import_in_.end())
        first_values.insert(import->second);
      else if (const std::optional<Address> value = image_.pointer_at(to))
        first_values.insert(destination(*value));
    }
    for (Reference& reference : function.references) {
      const bool transfers = reference.kind == ReferenceKind::call || reference.kind == ReferenceKind::jump;
      if (!transfers || !first_values.contains(reference.to)) continue;
      reference.confidence = Confidence::inferred;
      function.flows.push_back(
          {.from = reference.from,
           .kind = reference.kind == ReferenceKind::call ? FlowKind::unresolved_call : FlowKind::unresolved_jump});
    }
  }

  // An engine lists only the pointers in data that it has typed, and the relocations have the rest.
  void add_pointers(const std::vector<EngineReference>& pointers) {
    std::set<std::pair<Address, Address>> found;
    for (const EngineReference& pointer : pointers) found.emplace(pointer.from, destination(pointer.to));
    for (const auto& [slot, target] : image_.relocations) {
      if (role_at(target) != SectionRole::code || entries_.contains(target)) found.emplace(slot, destination(target));
    }
    for (const auto& [from, to] : found) {
      if (is_own_data(from) && image_.section_at(to) != nullptr)
        facts_.pointers.push_back({from, to, ReferenceKind::pointer});
    }
  }

  // Where an exception resumes outside the function that the engine made, flow leaves it unseen.
  void declare_missed_handlers(const native::CodeTables& tables) {
    std::map<Address, FunctionFacts*> by_start;
    for (FunctionFacts& function : facts_.functions) {
      for (const AddressRange& range : function.ranges) by_start.emplace(range.start, &function);
    }
    size_t missed = 0;
    for (const native::CodeRange& code : tables.ranges) {
      for (const auto& [calls, pad] : code.landing_pads) {
        const auto above = by_start.upper_bound(calls.start);
        if (above == by_start.begin()) continue;
        FunctionFacts& function = *std::prev(above)->second;
        if (std::ranges::any_of(function.ranges, [&](const AddressRange& range) { return range.contains(pad); }))
          continue;
        function.flows.push_back({.from = calls.start, .kind = FlowKind::unresolved_jump});
        ++missed;
      }
    }
    if (missed != 0)
      facts_.code_gaps.push_back("the engine does not follow exceptions to their handlers at " +
                                 counted(missed, "place"));
  }

  void add_names(const std::vector<Place>& names) {
    for (const auto& [address, name] : names) {
      const auto [first, last] = file_names_.equal_range(address);
      const std::string spelled = native::demangled(name);
      const bool is_files =
          std::any_of(first, last, [&](const auto& known) { return known.second.contains(plain(spelled)); });
      if (is_files || name.empty() || !is_own_data(address) || imported_.contains(address) ||
          forwards_.contains(address))
        continue;
      facts_.symbols.push_back({.address = address,
                                .name = spelled,
                                .kind = entries_.contains(address) ? SymbolKind::function : SymbolKind::data,
                                .source = NameSource::heuristic});
    }
  }

  void add_strings(std::vector<EngineString>& strings) {
    std::ranges::sort(strings, {}, &EngineString::address);
    for (auto& [address, text, encoding] : strings) {
      const auto letters = std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
      const uint64_t size = unit_of(encoding) == 1 ? text.size() : unit_of(encoding) * letters;
      if (size == 0 || !is_own_data(address) || (!facts_.strings.empty() && address < facts_.strings.back().range.end))
        continue;
      facts_.strings.push_back({{address, address + size}, encoding, std::move(text)});
    }
  }

  // With no decoder, a short gap cannot be told from alignment.
  void find_unclaimed() {
    constexpr uint64_t least = 16;
    std::vector<AddressRange> claimed;
    for (const FunctionFacts& function : facts_.functions)
      std::ranges::copy(function.ranges, std::back_inserter(claimed));
    for (const StringFacts& string : facts_.strings) claimed.push_back(string.range);
    claimed = native::merged(std::move(claimed));
    for (const native::Section& section : image_.sections) {
      if (section.role != SectionRole::code && section.role != SectionRole::mixed) continue;
      for (const AddressRange& gap :
           native::uncovered({section.range.start, section.range.start + section.bytes.size()}, claimed)) {
        if (gap.size() >= least && !native::is_padding(image_.bytes_at(gap.start).first(gap.size())))
          facts_.unclaimed_code.push_back(gap);
      }
    }
  }

  const native::Image& image_;
  CodeFacts facts_;
  std::multimap<Address, std::string> file_names_;
  std::set<Address> entries_, imported_;
  std::map<Address, Address> forwards_, import_in_;
};

}  // namespace

CodeFacts facts_from(Inventory inventory, const native::Image& image, const native::CodeTables& tables,
                     std::vector<SymbolFacts> file_symbols) {
  return FactMaker(image, std::move(file_symbols)).make(std::move(inventory), tables);
}

}  // namespace rea::bridge
