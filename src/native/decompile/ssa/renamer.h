#pragma once

#include <boost/dynamic_bitset.hpp>

#include <functional>
#include <ranges>
#include <vector>

#include "native/decompile/ssa/graph.h"

namespace rea::native::ssa {

using Bitset = boost::dynamic_bitset<>;

// What a block reads before it writes, and what it writes, become what is live where it begins.
template <class Set>
std::vector<Set> solve_liveness(const Graph& graph, std::vector<Set> read, const std::vector<Set>& written) {
  Set scratch;
  for (bool changed = true; changed;) {
    changed = false;
    for (const Block* block : std::views::reverse(graph.blocks)) {
      for (const Block* next : block->successors) {
        scratch = written[block->id];
        scratch.flip();
        scratch &= read[next->id];
        scratch |= read[block->id];
        if (scratch == read[block->id]) continue;
        std::swap(scratch, read[block->id]);
        changed = true;
      }
    }
  }
  return read;
}

// Turns numbered variables, such as registers or cells of the frame, into SSA values. Blocks are entered in order.
// A loop gets a phi for whatever is live, and `simplify` removes those that are not needed.
class Renamer {
 public:
  Renamer(Graph& graph, std::vector<Value> initial, std::function<bool(const Block*, size_t)> is_live)
      : graph_(graph), initial_(std::move(initial)), is_live_(std::move(is_live)), states_(graph.blocks.size()) {}

  // What each variable holds, for the caller to change as it goes through the block.
  std::vector<Value>& enter(Block* block);
  void finish();

 private:
  Graph& graph_;
  std::vector<Value> initial_;
  std::function<bool(const Block*, size_t)> is_live_;
  std::vector<std::vector<Value>> states_;
  std::vector<std::pair<Value, size_t>> phis_;
};

}  // namespace rea::native::ssa
