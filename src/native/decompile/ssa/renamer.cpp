#include "native/decompile/ssa/renamer.h"

#include <algorithm>

namespace rea::native::ssa {

std::vector<Value>& Renamer::enter(Block* block) {
  std::vector<Value>& state = states_[block->id];
  if (block->id == 0) return state = initial_;
  const Block* first = *std::ranges::min_element(block->predecessors, {}, &Block::id);
  state = states_[first->id];
  if (block->predecessors.size() == 1) return state;
  graph_.origin = block->address;
  for (size_t variable = 0; variable < state.size(); ++variable) {
    const auto agrees = [&](const Block* from) {
      return from->id < block->id && states_[from->id][variable] == state[variable];
    };
    if (!is_live_(block, variable) || std::ranges::all_of(block->predecessors, agrees)) continue;
    state[variable] = block->phis.emplace_back(graph_.pin(block, Op::phi, state[variable]->width));
    phis_.emplace_back(state[variable], variable);
  }
  return state;
}

void Renamer::finish() {
  for (const auto& [phi, variable] : phis_) {
    for (const Block* from : phi->block->predecessors) phi->in.push_back(states_[from->id][variable]);
  }
}

}  // namespace rea::native::ssa
