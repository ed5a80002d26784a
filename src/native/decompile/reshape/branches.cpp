#include <algorithm>

#include "native/decompile/reshape/reshape.h"
#include "native/decompile/ssa/control.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr int largest_copied = 6;

Value test_for(Graph& graph, const Block* block, const Block* successor) {
  return block->successors[0] == successor ? block->exit->in[0] : graph.invert(block->exit->in[0]);
}

bool compares_floats(Value test) { return takes_floats((test->is(Op::bit_not) ? test->in[0] : test)->op); }

bool merge_with(Graph& graph, Block* first, Block* second, Block* shared) {
  if (second->predecessors.size() != 1 || !second->effects.empty() || !second->phis.empty() ||
      !second->exit->is(Op::branch))
    return false;
  if (std::ranges::count(second->successors, shared) == 0 || !passes_same_values(shared, first, second)) return false;
  graph.origin = first->exit->origin;
  Value either = graph.apply(Op::bit_or, test_for(graph, first, shared), test_for(graph, second, shared));
  if (!compares_floats(either)) return false;
  second->exit->in[0] = second->successors[0] == shared ? either : graph.invert(either);
  make_jump(graph, first, second);
  return true;
}

// Where one way out of a branch leads, past a block that does nothing, and the block that it comes there from.
std::pair<Block*, Block*> arrival(Block* branch, Block* next) {
  const bool is_empty =
      next->predecessors.size() == 1 && next->phis.empty() && next->effects.empty() && next->exit->is(Op::jump);
  return is_empty ? std::pair(next->successors[0], next) : std::pair(next, branch);
}

bool may_trap(Value value, int depth) {
  if (value->block != nullptr || value->in.empty()) return false;
  return depth == 0 || (value->op >= Op::udiv && value->op <= Op::srem_wide && !value->in.back()->is_constant()) ||
         std::ranges::any_of(value->in, [&](Value operand) { return may_trap(operand, depth - 1); });
}

// The value as it is when `block` is entered from one predecessor; null if that would be much to copy.
Value value_from(Graph& graph, Value value, const Block* block, size_t predecessor, int& budget) {
  if (value->is(Op::phi) && value->block == block) return value->in[predecessor];
  if (value->block != nullptr || value->in.empty()) return value;
  if (--budget < 0) return nullptr;
  Operands operands = value->in;
  for (Value& operand : operands) {
    operand = value_from(graph, operand, block, predecessor, budget);
    if (operand == nullptr) return nullptr;
  }
  return graph.make(value->op, value->width, std::move(operands), value->immediate);
}

// The blocks that have a phi which something but their own exit needs.
std::vector<bool> blocks_with_lasting_phis(const Graph& graph) {
  const std::vector<uint32_t> uses = count_uses(graph);
  std::vector<bool> lasts(graph.blocks.size(), true);
  for (const Block* block : graph.blocks) {
    Value node = block->exit->is(Op::branch) ? block->exit->in[0] : nullptr;
    while (node != nullptr && node->block == nullptr && !node->in.empty() && uses[node->id] == 1) node = node->in[0];
    lasts[block->id] = node == nullptr || block->phis.size() != 1 || node != block->phis[0] || uses[node->id] != 1;
  }
  return lasts;
}

}  // namespace

bool merge_tests(Graph& graph) {
  bool changed = false;
  for (Block* block : graph.uses(Pass::merge_tests) ? graph.blocks : std::vector<Block*>()) {
    if (!block->exit->is(Op::branch) || block->successors.size() != 2) continue;
    const Blocks next = block->successors;
    changed |= merge_with(graph, block, next[0], next[1]) || merge_with(graph, block, next[1], next[0]);
  }
  return changed;
}

bool choose_flags(Graph& graph) {
  bool changed = false;
  for (Block* block : graph.uses(Pass::merge_tests) ? graph.blocks : std::vector<Block*>()) {
    if (!block->exit->is(Op::branch) || block->successors.size() != 2) continue;
    const auto [join, if_yes] = arrival(block, block->successors[0]);
    const auto [other, if_no] = arrival(block, block->successors[1]);
    if (join != other) continue;
    const size_t yes = predecessor_index(join, if_yes);
    const size_t no = predecessor_index(join, if_no);
    const auto can_be_chosen = [&](Value phi) {
      return phi->in[yes] == phi->in[no] ||
             (phi->width == 1 && !may_trap(phi->in[yes], largest_copied) && !may_trap(phi->in[no], largest_copied));
    };
    if (!std::ranges::all_of(join->phis, can_be_chosen)) continue;
    graph.origin = block->exit->origin;
    for (Value phi : join->phis) phi->in[yes] = graph.select(block->exit->in[0], phi->in[yes], phi->in[no]);
    make_jump(graph, block, block->successors[0]);
    changed = true;
  }
  if (changed) order_blocks(graph);
  return changed;
}

bool thread_constants(Graph& graph) {
  if (!graph.uses(Pass::thread_constants)) return false;
  const std::vector<bool> lasts = blocks_with_lasting_phis(graph);
  bool changed = false;
  for (Block* block : graph.blocks) {
    if (lasts[block->id] || !block->effects.empty() || !block->exit->is(Op::branch)) continue;
    for (Block* from : Blocks(block->predecessors)) {
      int budget = largest_copied;
      Value test = value_from(graph, block->exit->in[0], block, predecessor_index(block, from), budget);
      if (test == nullptr || !test->is_constant() || block->predecessors.size() == 1) continue;
      Block* target = block->successors[test->immediate != 0 ? 0 : 1];
      if (target == block ||
          (std::ranges::count(from->successors, target) != 0 && !passes_same_values(target, from, block)))
        continue;
      bypass(graph, from, block, target);
      changed = true;
    }
  }
  if (changed) order_blocks(graph);
  return changed;
}

bool copy_returns(Graph& graph) {
  bool changed = false;
  for (Block* block : graph.uses(Pass::copy_returns) ? graph.blocks : std::vector<Block*>()) {
    if (!block->exit->is(Op::ret) || block->phis.empty() || !block->effects.empty()) continue;
    graph.origin = block->exit->origin;
    for (Block* from : Blocks(block->predecessors)) {
      int budget = largest_copied;
      Operands values = block->exit->in;
      for (Value& value : values) value = value_from(graph, value, block, predecessor_index(block, from), budget);
      if (std::ranges::count(values, nullptr) != 0) break;
      Block* copy = graph.add_block(block->address);
      copy->exit = graph.pin(copy, Op::ret, 0, std::move(values));
      redirect_edge(from, block, copy);
      changed = true;
    }
  }
  if (changed) order_blocks(graph);
  return changed;
}

}  // namespace rea::native::decompile
