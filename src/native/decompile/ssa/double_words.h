#pragma once

// A 32-bit processor does an operation on 64 bits as several on the halves. These put it together again:
//
//   low = a0 + b0;  high = a1 + b1 + (low < a0)   =>   a + b
//
// Whatever they give equals what it stands for. Only which words belong together is a guess.

#include "native/decompile/ssa/pairs.h"

namespace rea::native::ssa {

// Until parameters are known, two that are side by side may be the halves of one.
enum class Entries : uint8_t { apart, may_pair };

// The operation that two words are the halves of, or null. Unless they are `known` to be halves, it must have worked
// on both.
Value whole_of(Graph& graph, Halves halves, Entries entries = Entries::apart, bool known = false);

// The one comparison of 64 bits that a test of halves makes, or null.
Value whole_comparison(Graph& graph, Value test, Entries entries);

}  // namespace rea::native::ssa
