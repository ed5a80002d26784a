#pragma once

// Values of 64 bits that a 32-bit processor keeps in two words.

#include <bit>
#include <optional>
#include <set>

#include "native/decompile/ssa/graph.h"

namespace rea::native::ssa {

struct Halves {
  Value low, high;
};

// From two words in the order that they have in memory.
inline Halves in_order(std::endian order, Value first, Value second) {
  return order == std::endian::big ? Halves{second, first} : Halves{first, second};
}

inline Value joined(Graph& graph, Halves halves) { return graph.insert(graph.zext(halves.low, 64), halves.high, 32); }
// Nothing unless it is put together from two.
std::optional<Halves> halves_of(Value value);

// The operations on 64 bits that a draft compares, stores or returns by halves. Nothing in the graph uses them.
struct DoubleWords {
  std::vector<Value> operations;
  bool is_returned = false;
};
DoubleWords find_double_words(Graph& graph);

// Makes one phi, load, store or operation of those that are done to each half of one value. `unaligned` gets the
// origins of the accesses that may not be aligned as a whole. True if anything changed.
bool join_pairs(Graph& graph, std::set<Address>& unaligned);

}  // namespace rea::native::ssa
