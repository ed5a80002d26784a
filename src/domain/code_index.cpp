#include "domain/code_index.h"

#include <algorithm>
#include <ranges>

namespace rea {
namespace {

// A table is its length in bytes, then its rows, padded to eight bytes.
template <class Row>
void read_table(ByteReader& reader, std::span<const Row>& table) {
  const Bytes rows = reader.take(reader.u64());
  reader.take(-rows.size() % 8);
  table = {reinterpret_cast<const Row*>(rows.data()), rows.size() / sizeof(Row)};
}

// The last row that starts at or below `address`.
template <class Row, class Start>
const Row* last_from(std::span<const Row> table, Address address, Start start) {
  const auto after = std::ranges::upper_bound(table, address, {}, start);
  return after == table.begin() ? nullptr : &after[-1];
}

}  // namespace

CodeIndex::CodeIndex(Bytes packed, std::shared_ptr<const void> owner) : owner_(std::move(owner)) {
  ByteReader reader(packed, "code index", std::endian::native);
  const auto read_tables = [&](auto&... tables) { (read_table(reader, tables), ...); };
  read_tables(functions_, ranges_, owners_, edges_, incoming_, flows_, symbols_, strings_, forwards_, gaps_, totals_,
              text_, provider_data_);
  if (!reader.at_end() || totals_.size() != 1) reader.fail("its tables do not fill it");
}

CodeIndex CodeIndex::with_names(std::span<const SymbolFacts> names) const {
  struct Added {
    std::shared_ptr<const void> base;
    std::vector<Symbol> symbols;
    std::string text;
  };
  if (names.empty()) return *this;
  const auto added = std::make_shared<Added>(Added{owner_});
  std::vector<Symbol> rows;
  for (const SymbolFacts& name : names) {
    const Rows text{static_cast<uint32_t>(text_.size() + added->text.size()), static_cast<uint32_t>(name.name.size())};
    added->text += name.name;
    rows.push_back(
        {.address = name.address, .size = name.size, .name = text, .kind = name.kind, .source = name.source});
  }
  std::ranges::merge(rows, symbols_, std::back_inserter(added->symbols), {}, &Symbol::address, &Symbol::address);
  CodeIndex named = *this;
  named.owner_ = added;
  named.symbols_ = added->symbols;
  named.added_text_ = added->text;
  return named;
}

std::vector<std::string> CodeIndex::gaps(Part part) const {
  std::vector<std::string> sentences;
  for (const Gap& gap : gaps_) {
    if (gap.part == part) sentences.emplace_back(text(gap.text));
  }
  return sentences;
}

uint64_t CodeIndex::size(const Function& function) const {
  uint64_t bytes = 0;
  for (const AddressRange& range : ranges(function)) bytes += range.size();
  return bytes;
}

FunctionFacts CodeIndex::facts(const Function& function) const {
  FunctionFacts facts{function.entry, function.origin, function.confidence, function.no_return, function.is_thumb};
  facts.ranges.assign(ranges(function).begin(), ranges(function).end());
  facts.flows.assign(flows(function).begin(), flows(function).end());
  for (const Edge& edge : edges(function)) facts.references.push_back({edge.from, edge.to, edge.kind, edge.confidence});
  return facts;
}

const CodeIndex::Function* CodeIndex::function_at(Address entry) const {
  const Function* function = last_from(functions_, entry, &Function::entry);
  return function != nullptr && function->entry == entry ? function : nullptr;
}

const CodeIndex::Function* CodeIndex::function_containing(Address address) const {
  if (const Function* function = function_at(address)) return function;
  auto owner = std::ranges::upper_bound(owners_, address, {}, [](const Owner& row) { return row.range.start; });
  while (owner != owners_.begin() && address < (--owner)->reach) {
    if (owner->range.contains(address)) return &functions_[owner->function];
  }
  return nullptr;
}

const CodeIndex::Function* CodeIndex::source_of(const Edge& edge) const {
  return edge.function == Edge::from_data ? nullptr : &functions_[edge.function];
}

const CodeIndex::String* CodeIndex::string_containing(Address address) const {
  const String* string = last_from(strings_, address, [](const String& row) { return row.range.start; });
  return string != nullptr && string->range.contains(address) ? string : nullptr;
}

const CodeIndex::Symbol* CodeIndex::symbol_containing(Address address) const {
  const Symbol* nearest = last_from(symbols_, address, &Symbol::address);
  if (nearest == nullptr) return nullptr;
  for (const Symbol& symbol : symbols_at(nearest->address)) {
    if (address - symbol.address < std::max<uint64_t>(symbol.size, 1)) return &symbol;
  }
  return nullptr;
}

std::span<const CodeIndex::Symbol> CodeIndex::symbols_at(Address address) const {
  const auto found = std::ranges::equal_range(symbols_, address, {}, &Symbol::address);
  return {found.begin(), found.end()};
}

std::vector<CodeIndex::Edge> CodeIndex::edges_into(AddressRange range, size_t most) const {
  std::vector<Edge> found;
  auto number = std::ranges::lower_bound(incoming_, range.start, {}, [&](uint32_t edge) { return edges_[edge].to; });
  for (; number != incoming_.end() && edges_[*number].to < range.end && found.size() < most; ++number)
    found.push_back(edges_[*number]);
  return found;
}

std::span<const CodeIndex::Edge> CodeIndex::pointers_in(AddressRange range) const {
  const auto place = [](const Edge& edge) { return std::pair(edge.function, edge.from); };
  return {std::ranges::lower_bound(edges_, std::pair(Edge::from_data, range.start), {}, place),
          std::ranges::lower_bound(edges_, std::pair(Edge::from_data, std::max(range.start, range.end)), {}, place)};
}

std::span<const uint32_t>::iterator CodeIndex::first_incoming_above(Address address) const {
  return std::ranges::upper_bound(incoming_, address, {}, [&](uint32_t edge) { return edges_[edge].to; });
}

std::optional<Address> CodeIndex::referenced_at_or_below(Address address) const {
  const auto above = first_incoming_above(address);
  return above == incoming_.begin() ? std::nullopt : std::optional(edges_[above[-1]].to);
}

std::optional<Address> CodeIndex::referenced_above(Address address) const {
  const auto above = first_incoming_above(address);
  return above == incoming_.end() ? std::nullopt : std::optional(edges_[*above].to);
}

Address CodeIndex::destination(Address address) const {
  const Forward* forward = last_from(forwards_, address, &Forward::from);
  return forward != nullptr && forward->from == address ? forward->to : address;
}

}  // namespace rea
