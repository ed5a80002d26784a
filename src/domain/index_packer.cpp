#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "domain/code_index.h"

namespace rea {

class IndexPacker {
 public:
  explicit IndexPacker(CodeFacts facts) : provider_data_(std::move(facts.provider_data)) {
    reserve_for(facts);
    add_functions(facts.functions);
    add_pointers(facts.pointers);
    add_symbols(facts.symbols);
    add_strings(facts.strings);
    add_gaps(CodeIndex::Part::code, facts.code_gaps);
    add_gaps(CodeIndex::Part::symbols, facts.symbol_gaps);
    add_gaps(CodeIndex::Part::strings, facts.string_gaps);
    forwards_ = std::move(facts.forwards);
    std::ranges::stable_sort(forwards_, {}, &Forward::from);
    for (const AddressRange& range : facts.unclaimed_code) totals_.unclaimed_bytes += range.size();
    order_owners();
    order_incoming();
  }

  // In the order that CodeIndex reads.
  std::vector<uint8_t> bytes() const {
    return concatenated(functions_, ranges_, owners_, edges_, incoming_, flows_, symbols_, strings_, forwards_, gaps_,
                        std::span(&totals_, 1), text_, provider_data_);
  }

 private:
  using Rows = CodeIndex::Rows;

  // Names that templates make are a few kilobytes long; a hostile one would flood every row that shows it.
  static constexpr size_t longest_name = 4096;

  static std::vector<uint8_t> concatenated(const auto&... tables) {
    std::vector<uint8_t> packed;
    packed.reserve(((std::span(tables).size_bytes() + 16) + ...));
    const auto append = [&](auto rows) {
      const auto* first = reinterpret_cast<const uint8_t*>(rows.data());
      packed.insert(packed.end(), first, first + rows.size_bytes());
      packed.resize(packed.size() + -packed.size() % 8);
    };
    const auto append_table = [&](auto rows) {
      const uint64_t size = rows.size_bytes();
      append(std::span(&size, 1));
      append(rows);
    };
    (append_table(std::span(tables)), ...);
    return packed;
  }

  static Rows next_rows(size_t first, size_t count) {
    if (first + count >= UINT32_MAX) {
      throw Error(ErrorCode::resource_constraint, "the program has over 4 billion references or bytes of text");
    }
    return {static_cast<uint32_t>(first), static_cast<uint32_t>(count)};
  }

  template <class Table>
  static Rows append(Table& table, const Table& rows) {
    const Rows added = next_rows(table.size(), rows.size());
    table.insert(table.end(), rows.begin(), rows.end());
    return added;
  }

  Rows add_text(std::string_view text) { return append(text_, valid_utf8(text)); }
  Rows add_name(std::string_view name) { return add_text(shortened(name, longest_name)); }

  Rows add_edges(const std::vector<Reference>& references, uint32_t function) {
    const Rows added = next_rows(edges_.size(), references.size());
    for (const Reference& reference : references) {
      edges_.push_back({reference.from, reference.to, function, reference.kind, reference.confidence});
    }
    return added;
  }

  // Growing these would touch twice the memory, which is much of the time of packing.
  void reserve_for(const CodeFacts& facts) {
    size_t edges = facts.pointers.size(), text = 0;
    for (const FunctionFacts& function : facts.functions) edges += function.references.size();
    for (const SymbolFacts& symbol : facts.symbols)
      text += std::min(symbol.name.size() + symbol.mangled.size() + symbol.library.size(), 3 * longest_name);
    for (const StringFacts& string : facts.strings) text += string.text.size();
    edges_.reserve(edges);
    symbols_.reserve(facts.symbols.size());
    text_.reserve(text + longest_name);
  }

  void add_functions(std::vector<FunctionFacts>& functions) {
    std::ranges::sort(functions, {}, &FunctionFacts::entry);
    for (FunctionFacts& stored : functions) {
      // Moved out, so that its memory is freed as the tables grow.
      const FunctionFacts function = std::move(stored);
      const auto number = static_cast<uint32_t>(functions_.size());
      functions_.push_back({function.entry, append(ranges_, function.ranges), add_edges(function.references, number),
                            append(flows_, function.flows), function.origin, function.confidence, function.no_return,
                            function.is_thumb});
      for (const AddressRange& range : function.ranges) owners_.push_back({range, range.end, number});
      // An import's stub jumps out of the file by design.
      if (function.origin == FunctionOrigin::stub) continue;
      totals_.unresolved_calls += std::ranges::count(function.flows, FlowKind::unresolved_call, &Flow::kind);
      totals_.unresolved_jumps += std::ranges::count(function.flows, FlowKind::unresolved_jump, &Flow::kind);
      totals_.undecodable += std::ranges::count(function.flows, FlowKind::undecodable, &Flow::kind);
    }
  }

  void add_pointers(std::vector<Reference>& pointers) {
    std::ranges::stable_sort(pointers, {}, &Reference::from);
    add_edges(pointers, CodeIndex::Edge::from_data);
  }

  void add_symbols(std::vector<SymbolFacts>& symbols) {
    std::ranges::stable_sort(symbols, {}, &SymbolFacts::address);
    boost::unordered_flat_map<std::string_view, AddressRange> spread(symbols.size());
    for (const SymbolFacts& symbol : symbols) {
      spread.try_emplace(symbol.name, symbol.address).first->second.end = symbol.address;
    }
    for (const SymbolFacts& symbol : symbols) {
      symbols_.push_back({symbol.address, symbol.size, add_name(symbol.name), add_name(symbol.mangled),
                          add_name(symbol.library), symbol.kind, symbol.source, symbol.exported,
                          spread[symbol.name].size() != 0});
    }
  }

  void add_strings(std::vector<StringFacts>& strings) {
    std::ranges::sort(strings, {}, &StringFacts::range);
    for (const StringFacts& string : strings)
      strings_.push_back({string.range, add_text(string.text), string.encoding});
  }

  void add_gaps(CodeIndex::Part part, const std::vector<std::string>& sentences) {
    for (const std::string& sentence : sentences) gaps_.push_back({part, add_text(sentence)});
  }

  void order_owners() {
    std::ranges::stable_sort(owners_, {}, &CodeIndex::Owner::range);
    Address reach;
    for (CodeIndex::Owner& owner : owners_) owner.reach = reach = std::max(reach, owner.range.end);
  }

  void order_incoming() {
    std::vector<std::pair<Address, uint32_t>> destinations;
    destinations.reserve(edges_.size());
    for (const CodeIndex::Edge& edge : edges_) destinations.emplace_back(edge.to, destinations.size());
    std::ranges::stable_sort(destinations, {}, [](const auto& destination) { return destination.first; });
    incoming_.reserve(edges_.size());
    for (const auto& [to, edge] : destinations) incoming_.push_back(edge);
  }

  std::vector<CodeIndex::Function> functions_;
  std::vector<AddressRange> ranges_;
  std::vector<CodeIndex::Owner> owners_;
  std::vector<CodeIndex::Edge> edges_;
  std::vector<uint32_t> incoming_;
  std::vector<Flow> flows_;
  std::vector<CodeIndex::Symbol> symbols_;
  std::vector<CodeIndex::String> strings_;
  std::vector<Forward> forwards_;
  std::vector<CodeIndex::Gap> gaps_;
  CodeIndex::Totals totals_{};
  std::string text_;
  std::vector<uint8_t> provider_data_;
};

std::vector<uint8_t> CodeIndex::pack(CodeFacts facts) { return IndexPacker(std::move(facts)).bytes(); }

}  // namespace rea
