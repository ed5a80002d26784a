#pragma once

// CodeFacts packed into sorted flat tables. The packed form holds no pointer, so the cache keeps it as it is,
// and a new process that maps it can answer with no work that grows with the program.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "domain/code_facts.h"

namespace rea {

class CodeIndex {
 public:
  // Consecutive rows of another table, or bytes of the text pool.
  struct Rows {
    uint32_t first = 0;
    uint32_t count = 0;
  };
  struct Function {
    Address entry;
    Rows ranges, edges, flows;
    FunctionOrigin origin;
    Confidence confidence;
    bool no_return;
    bool is_thumb;
  };
  // A reference, and the number of the function that makes it.
  struct Edge {
    static constexpr uint32_t from_data = UINT32_MAX;
    Address from, to;
    uint32_t function;
    ReferenceKind kind;
    Confidence confidence;

    bool transfers_control() const { return rea::transfers_control(kind); }
  };
  struct Symbol {
    Address address;
    uint64_t size;
    Rows name, mangled, library;
    SymbolKind kind;
    NameSource source;
    bool exported;
    bool name_is_shared;  // with a symbol at another address

    bool is_observed() const { return source < NameSource::heuristic; }
  };
  struct String {
    AddressRange range;
    Rows text;
    Encoding encoding;
  };
  enum class Part : uint32_t { code, symbols, strings };
  struct Totals {
    uint64_t unclaimed_bytes, unresolved_calls, unresolved_jumps, undecodable;
  };

  static std::vector<uint8_t> pack(CodeFacts facts);
  // `owner` keeps `packed` alive. Throws if the bytes are not a whole index.
  CodeIndex(Bytes packed, std::shared_ptr<const void> owner);

  // The same, with these names shown before any others at their addresses. They are in order of address.
  CodeIndex with_names(std::span<const SymbolFacts> names) const;

  std::span<const Function> functions() const { return functions_; }
  std::span<const Symbol> symbols() const { return symbols_; }
  std::span<const String> strings() const { return strings_; }
  const Totals& totals() const { return totals_.front(); }
  std::vector<std::string> gaps(Part part) const;
  // Aligned to eight bytes.
  Bytes provider_data() const { return provider_data_; }
  std::string_view text(Rows rows) const {
    return rows.first < text_.size() || rows.count == 0 ? as_text(slice(text_, rows))
                                                        : added_text_.substr(rows.first - text_.size(), rows.count);
  }

  std::span<const AddressRange> ranges(const Function& function) const { return slice(ranges_, function.ranges); }
  std::span<const Edge> edges(const Function& function) const { return slice(edges_, function.edges); }
  std::span<const Flow> flows(const Function& function) const { return slice(flows_, function.flows); }
  uint64_t size(const Function& function) const;
  FunctionFacts facts(const Function& function) const;

  // Each lookup gives null where there is none.
  const Function* function_at(Address entry) const;
  const Function* function_containing(Address address) const;
  const Function* source_of(const Edge& edge) const;
  const String* string_containing(Address address) const;
  const Symbol* symbol_containing(Address address) const;
  std::span<const Symbol> symbols_at(Address address) const;

  // In order of destination, then of the function that refers.
  std::vector<Edge> edges_into(AddressRange range, size_t most = SIZE_MAX) const;
  std::vector<Edge> edges_into(Address address) const { return edges_into({address, address + 1}); }
  std::span<const Edge> pointers_in(AddressRange range) const;
  // The nearest addresses that anything refers to: at or below `address`, and above it.
  std::optional<Address> referenced_at_or_below(Address address) const;
  std::optional<Address> referenced_above(Address address) const;
  // Where a stub or a slot leads; any other address is its own.
  Address destination(Address address) const;

 private:
  friend class IndexPacker;

  struct Owner {
    AddressRange range;
    Address reach;  // the highest end so far, which bounds the search where functions share code
    uint64_t function;
  };
  struct Gap {
    Part part;
    Rows text;
  };

  template <class Row>
  static std::span<const Row> slice(std::span<const Row> table, Rows rows) {
    return table.subspan(rows.first, rows.count);
  }
  std::span<const uint32_t>::iterator first_incoming_above(Address address) const;

  std::shared_ptr<const void> owner_;
  std::span<const Function> functions_;
  std::span<const AddressRange> ranges_;
  std::span<const Owner> owners_;
  std::span<const Edge> edges_;         // each function's, then the pointers in data by address
  std::span<const uint32_t> incoming_;  // the numbers of all edges, by destination
  std::span<const Flow> flows_;
  std::span<const Symbol> symbols_;
  std::span<const String> strings_;
  std::span<const Forward> forwards_;
  std::span<const Gap> gaps_;
  std::span<const Totals> totals_;
  Bytes text_, provider_data_;
  std::string_view added_text_;  // numbered on from the end of `text_`
};

}  // namespace rea
