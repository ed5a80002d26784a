#include "domain/uses.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "domain/names.h"
#include "domain/positions.h"

// A stripped file does not say where a table starts or ends. It is taken to run from one address that something
// refers to until the next, for as long as pointers keep coming, so whatever passes through one is inferred.

namespace rea {
namespace {

using Edge = CodeIndex::Edge;

// A table of records has at least one pointer in this many bytes.
constexpr uint64_t widest_record = 256;
// Tables that point to tables, as an object points to its vtable.
constexpr int deepest_nesting = 2;
constexpr size_t most_tables = 256;
// A string may be reached through the length that stands before it, as Rust's format templates are.
constexpr uint64_t longest_string_header = 4;
constexpr uint64_t longest_array = 8192;

bool can_start_table(const CodeIndex& index, Address address) {
  return index.function_containing(address) == nullptr && index.string_containing(address) == nullptr;
}

const CodeIndex::Symbol* data_symbol_containing(const CodeIndex& index, Address address) {
  const CodeIndex::Symbol* symbol = index.symbol_containing(address);
  return symbol != nullptr && symbol->kind == SymbolKind::data && symbol->size != 0 ? symbol : nullptr;
}

// The addresses that code would use to reach the pointer at `slot`.
std::optional<AddressRange> table_holding(const CodeIndex& index, Address slot) {
  if (data_symbol_containing(index, slot) != nullptr) return object_at(index, slot);
  const std::optional<Address> start = index.referenced_at_or_below(slot);
  if (!start || !can_start_table(index, *start)) return std::nullopt;
  if (index.pointers_in({*start, slot}).size() < (slot - *start) / widest_record) return std::nullopt;
  return AddressRange{*start, *start + 1};
}

std::vector<Use> uses_from_below(const CodeIndex& index, Address address, uint64_t reach) {
  constexpr size_t most = 64;
  std::vector<Use> uses;
  const std::optional<Address> start = index.referenced_at_or_below(address);
  if (!start || address - *start > reach || !can_start_table(index, *start)) return uses;
  for (const Edge& edge : index.edges_into({*start, *start + 1}, most)) {
    if (may_take_address(edge.kind))
      uses.push_back({index.source_of(edge), edge.from, edge.to, edge.kind, Confidence::inferred, start});
  }
  return uses;
}

}  // namespace

AddressRange object_at(const CodeIndex& index, Address address) {
  if (index.function_at(address) != nullptr) return {address, address + 1};
  if (const CodeIndex::String* string = index.string_containing(address)) return string->range;
  if (const auto* symbol = data_symbol_containing(index, address))
    return {symbol->address, symbol->address + symbol->size};
  return {address, address + 1};
}

std::vector<Use> uses_of(const CodeIndex& index, AddressRange range, size_t most_indirect) {
  struct Holder {
    AddressRange range;
    std::optional<Address> slot;
    int depth;
  };
  std::vector<Use> uses;
  std::vector<Holder> holders{{range, std::nullopt, 0}};
  for (size_t next = 0; next < holders.size(); ++next) {
    const Holder holder = holders[next];
    const std::vector<Edge> edges = index.edges_into(holder.range, holder.slot ? most_indirect : SIZE_MAX);
    if (holder.slot) most_indirect -= edges.size();
    for (const Edge& edge : edges) {
      if (const CodeIndex::Function* function = index.source_of(edge)) {
        // A stub only passes on the calls that are made to it.
        if (function->origin == FunctionOrigin::stub) continue;
        uses.push_back({function, edge.from, edge.to, edge.kind, holder.slot ? Confidence::inferred : edge.confidence,
                        holder.slot});
      } else if (holder.depth < deepest_nesting && holders.size() < most_tables) {
        const auto table = table_holding(index, edge.from);
        if (table && std::ranges::find(holders, *table, &Holder::range) == holders.end()) {
          holders.push_back({*table, holder.slot.value_or(edge.from), holder.depth + 1});
        }
      }
    }
  }
  if (!uses.empty() || index.function_containing(range.start) != nullptr ||
      index.symbol_containing(range.start) != nullptr)
    return uses;
  return uses_from_below(index, range.start,
                         index.string_containing(range.start) != nullptr ? longest_string_header : longest_array);
}

std::vector<Use> one_for_each_function(std::vector<Use> uses) {
  std::unordered_set<const CodeIndex::Function*> seen;
  std::erase_if(uses, [&](const Use& use) { return !seen.insert(use.function).second; });
  return uses;
}

std::span<const Edge> table_at(const CodeIndex& index, Address address) {
  if (data_symbol_containing(index, address) != nullptr) return index.pointers_in(object_at(index, address));
  if (!can_start_table(index, address)) return {};
  const auto pointers = index.pointers_in({address, index.referenced_above(address).value_or(Address{UINT64_MAX})});
  size_t count = 0;
  for (Address last = address; count < pointers.size() && pointers[count].from - last <= widest_record; ++count) {
    last = pointers[count].from;
  }
  return pointers.first(count);
}

const CodeIndex::String* string_after_header(const CodeIndex& index, const Edge& edge) {
  if (!may_take_address(edge.kind) || !can_start_table(index, edge.to)) return nullptr;
  const CodeIndex::String* string = index.string_containing(edge.to + longest_string_header);
  return string != nullptr && index.referenced_at_or_below(string->range.end - 1) == edge.to ? string : nullptr;
}

std::vector<Address> where_address_is_taken(const CodeIndex& index, Address function) {
  std::vector<Address> places;
  for (const Edge& edge : index.edges_into(function)) {
    const CodeIndex::Function* source = index.source_of(edge);
    if (!edge.transfers_control() && (source == nullptr || source->origin != FunctionOrigin::stub)) {
      places.push_back(edge.from);
    }
  }
  return places;
}

std::optional<std::string> outside_caller(const CodeModel& model, Address function) {
  if (model.program().loader_calls(function))
    return is_bytecode(model) ? "the runtime or a framework may call it" : "the loader calls it";
  if (std::ranges::any_of(model.index().symbols_at(function), &CodeIndex::Symbol::exported)) {
    return "it is exported, so other files may call it";
  }
  return std::nullopt;
}

void declare_hidden_callers(const CodeModel& model, Address function, Coverage& coverage) {
  const CodeIndex& index = model.index();
  if (!where_address_is_taken(index, function).empty()) {
    coverage.add_gap(is_source(model) || is_bytecode(model)
                         ? "it is used as a value, so it may have other callers"
                         : "its address is taken, so it may have callers through a pointer");
  }
  if (const auto reason = outside_caller(model, function)) coverage.add_gap(*reason);
  if (!model.program().loader_calls(function)) return;
  // The name of an ifunc belongs to its resolver, and its callers go through a stub to whatever that chooses.
  std::unordered_set<std::string> stub_names;
  for (const CodeIndex::Symbol& name : index.symbols_at(function))
    stub_names.insert(std::string(index.text(name.name)) + "@plt");
  for (const CodeIndex::Symbol& stub : index.symbols()) {
    if (stub.source == NameSource::stub && stub_names.contains(std::string(index.text(stub.name))) &&
        index.destination(stub.address) != function) {
      coverage.add_gap("it only chooses an implementation; the calls go to " + name_of(index, stub));
    }
  }
}

void declare_unfollowed_flow(const CodeIndex& index, const CodeIndex::Function& function, bool with_calls,
                             Coverage& coverage, std::span<const Reference> resolved) {
  if (is_import(index, function.entry))
    return coverage.add_gap("this is an import's stub: its code is in another file");
  const auto count = [&](FlowKind kind) {
    return std::ranges::count_if(
        index.flows(function), [&](const Flow& flow) { return flow.kind == kind && !is_resolved_by(resolved, flow); });
  };
  if (const auto calls = count(FlowKind::unresolved_call); calls != 0 && with_calls) {
    coverage.add_gap(counted(calls, "indirect call") + " unresolved");
  }
  if (const auto jumps = count(FlowKind::unresolved_jump); jumps != 0) {
    coverage.add_gap(counted(jumps, "indirect jump") + " unresolved");
  }
  if (const auto places = count(FlowKind::undecodable); places != 0) {
    coverage.add_gap("its flow could not be followed at " + counted(places, "place"));
  }
}

}  // namespace rea
