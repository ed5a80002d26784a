// CIL cannot return from within a `try`, so it stores the result and jumps out. D8 shares one `return` likewise.

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

// The `return` that a jump comes to at once, if no `finally` on the way can change its value.
const Line* plain_return(const Graph& graph, uint32_t id) {
  const Block* block = &graph.blocks[id];
  if (block->lines.empty() && block->successors.size() == 1) block = &graph.blocks[block->successors[0]];
  if (block->lines.size() != 1 || !block->ends_with(Action::leave)) return nullptr;
  const std::optional<Value>& value = block->lines[0].value;
  const bool is_plain =
      !value || is_literal(*value) || (value->is(Op::variable) && !graph.locals[value->number].is_pinned);
  return is_plain ? block->lines.data() : nullptr;
}

bool ends_foreach(const Block& block) {
  return block.ends_with(Action::branch) &&
         contains(*block.lines.back().value, [](const Value& part) { return calls(part, "MoveNext"); });
}

}  // namespace

void return_in_place(Graph& graph) {
  if (graph.scopes.size() == 1) return;
  const size_t count = graph.blocks.size();
  for (size_t id = 0; id < count; ++id) {
    const uint32_t scope = graph.blocks[id].scope;
    if (ends_foreach(graph.blocks[id])) continue;
    for (size_t way = 0; way < graph.blocks[id].successors.size(); ++way) {
      const uint32_t target = graph.blocks[id].successors[way];
      const Line* line = plain_return(graph, target);
      if (line == nullptr || graph.is_within(graph.blocks[target].scope, scope)) continue;
      Block copy{.address = graph.blocks[target].address, .lines = {*line}, .scope = scope};
      graph.blocks[id].successors[way] = graph.blocks.size();
      graph.blocks.push_back(std::move(copy));
    }
  }
}

}  // namespace rea::bytecode
