#include "native/decompile/ssa/control.h"

#include <algorithm>

namespace rea::native::ssa {
namespace {

bool fold_test(Graph& graph, Block* block) {
  Value exit = block->exit;
  if (!exit->is(Op::branch) && !exit->is(Op::choose)) return false;
  Value test = exit->in[0];
  Block* target = block->successors.size() == 1 ? block->successors[0] : nullptr;
  if (target == nullptr && test->is_constant() && exit->is(Op::branch)) {
    target = block->successors[test->immediate != 0 ? 0 : 1];
  } else if (target == nullptr && test->is_constant()) {
    const auto chosen = std::ranges::find(block->cases, test->immediate, &Case::value);
    target = chosen == block->cases.end() ? block->fallback : chosen->target;
  }
  if (target != nullptr) make_jump(graph, block, target);
  return target != nullptr;
}

bool skip_empty(Graph& graph, Block* block) {
  if (!block->exit->is(Op::jump) || !block->phis.empty() || !block->effects.empty()) return false;
  Block* target = block->successors[0];
  if (target == block) return false;
  bool changed = false;
  for (Block* from : Blocks(block->predecessors)) {
    if (std::ranges::count(from->successors, target) != 0 && !passes_same_values(target, from, block)) continue;
    bypass(graph, from, block, target);
    changed = true;
  }
  return changed;
}

bool absorb_successor(Block* block) {
  if (!block->exit->is(Op::jump)) return false;
  Block* next = block->successors[0];
  if (next == block || next->predecessors.size() != 1 || !next->phis.empty()) return false;
  for (Value effect : next->effects) effect->block = block;
  block->effects.insert(block->effects.end(), next->effects.begin(), next->effects.end());
  std::swap(block->exit, next->exit);
  block->exit->block = block;
  block->successors = std::exchange(next->successors, {});
  block->cases = std::move(next->cases);
  block->fallback = next->fallback;
  for (Block* after : block->successors) std::ranges::replace(after->predecessors, next, block);
  next->predecessors.clear();
  return true;
}

}  // namespace

size_t predecessor_index(const Block* block, const Block* predecessor) {
  return std::ranges::find(block->predecessors, predecessor) - block->predecessors.begin();
}

void remove_edge(Block* from, Block* to) {
  const auto index = static_cast<ptrdiff_t>(predecessor_index(to, from));
  to->predecessors.erase(to->predecessors.begin() + index);
  for (Value phi : to->phis) phi->in.erase(phi->in.begin() + index);
  from->successors.erase(std::ranges::find(from->successors, to));
}

void make_jump(Graph& graph, Block* block, Block* target) {
  for (Block* other : Blocks(block->successors)) {
    if (other != target) remove_edge(block, other);
  }
  block->cases.clear();
  block->fallback = nullptr;
  block->exit = graph.pin(block, Op::jump, 0);
}

bool passes_same_values(const Block* block, const Block* one, const Block* other) {
  const size_t first = predecessor_index(block, one);
  const size_t second = predecessor_index(block, other);
  return std::ranges::all_of(block->phis, [&](Value phi) { return phi->in[first] == phi->in[second]; });
}

void redirect_edge(Block* from, Block* old, Block* target) {
  const auto place = std::ranges::find(from->successors, old) - from->successors.begin();
  remove_edge(from, old);
  for (Case& row : from->cases) row.target = row.target == old ? target : row.target;
  if (from->fallback == old) from->fallback = target;
  if (std::ranges::count(from->successors, target) != 0) return;
  from->successors.insert(from->successors.begin() + place, target);
  target->predecessors.push_back(from);
}

void bypass(Graph& graph, Block* from, Block* old, Block* target) {
  const size_t index = predecessor_index(target, old);
  redirect_edge(from, old, target);
  if (from->successors.size() == 1) make_jump(graph, from, target);
  for (Value phi : target->phis) phi->in.resize(target->predecessors.size(), Value(phi->in[index]));
}

void order_blocks(Graph& graph) {
  constexpr uint32_t unseen = UINT32_MAX;
  for (Block* block : graph.blocks) block->id = unseen;
  std::vector<Block*> order;
  std::vector<std::pair<Block*, size_t>> path{{graph.blocks[0], 0}};
  graph.blocks[0]->id = 0;
  while (!path.empty()) {
    auto& [block, next] = path.back();
    if (next == block->successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (Block* successor = block->successors[next++]; successor->id == unseen) {
      successor->id = 0;
      path.emplace_back(successor, 0);
    }
  }
  for (Block* block : graph.blocks) {
    while (block->id == unseen && !block->successors.empty()) remove_edge(block, block->successors.back());
  }
  graph.blocks.assign(order.rbegin(), order.rend());
  for (uint32_t id = 0; id < graph.blocks.size(); ++id) graph.blocks[id]->id = id;
}

bool tidy_blocks(Graph& graph) {
  bool changed = false;
  for (Block* block : graph.blocks) changed |= fold_test(graph, block);
  if (changed) order_blocks(graph);
  for (Block* block : graph.blocks) {
    while (!block->successors.empty() && absorb_successor(block)) changed = true;
  }
  for (Block* block : graph.blocks) changed |= !block->successors.empty() && skip_empty(graph, block);
  if (changed) order_blocks(graph);
  return changed;
}

// Cooper, Harvey and Kennedy's iteration.
Dominators::Dominators(const Graph& graph) : parents_(graph.blocks.size()) {
  parents_[0] = graph.blocks[0];
  for (bool changed = true; changed;) {
    changed = false;
    for (const Block* block : std::span(graph.blocks).subspan(1)) {
      Block* found = nullptr;
      for (Block* from : block->predecessors) {
        if (parents_[from->id] != nullptr) found = found == nullptr ? from : common(found, from);
      }
      changed |= std::exchange(parents_[block->id], found) != found;
    }
  }
}

Block* Dominators::common(Block* one, Block* other) const {
  while (one != other) {
    Block*& later = one->id > other->id ? one : other;
    later = parents_[later->id];
  }
  return one;
}

}  // namespace rea::native::ssa
