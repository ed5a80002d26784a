#pragma once

#include <functional>
#include <vector>

#include "native/decompile/ssa/graph.h"

namespace rea::native::ssa {

// Which bits of each value can affect what the function does.
class Demand {
 public:
  // The bits that a call or a return takes of one operand.
  using Taken = std::function<uint64_t(Value user, size_t operand)>;

  // With no `taken`, they take every bit.
  explicit Demand(const Graph& graph, const Taken& taken = {});

  uint64_t of(Value value) const { return value->id < bits_.size() ? bits_[value->id] : 0; }
  // True if that was more than was demanded of it already.
  bool add(Value value, uint64_t bits);

 private:
  void raise(Value value, uint64_t bits);

  std::vector<uint64_t> bits_;
  std::vector<Value> pending_;
};

// The least of 8, 16, 32 and 64 that holds these bits.
Width width_holding(uint64_t bits);

// Whether a value of 64 bits plainly equals its lower half, extended by its sign.
bool is_extended_word(Value value);

// Gives phis, loads and stores the widths at which they are really used: a 32-bit variable in a 64-bit register,
// or each lane of a vector. True if anything changed.
bool narrow(Graph& graph, bool extends_by_sign);

}  // namespace rea::native::ssa
