// Undoes what compilers do at the ways out of a `try`.

#include <set>

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr size_t longest_finally = 32;

// Java's `finally` is a copy of its code at each way out, and a catch-all that runs it and throws again.
void recover_finally(Graph& graph, uint32_t scope) {
  std::vector<Clause>& clauses = graph.scopes[scope].clauses;
  if (clauses.size() != 1 || clauses[0].kind != HandlerKind::typed || !clauses[0].type.empty()) return;
  Block& handler = graph.blocks[graph.scopes[clauses[0].body].entry];
  if (!handler.ends_with(Action::raise) || handler.lines.size() < 2 || handler.lines.size() > longest_finally) return;
  const std::optional<Value>& thrown = handler.lines.back().value;
  if (!thrown || !is_variable(*thrown, clauses[0].exception) || graph.locals[thrown->number].reads != 1) return;
  const std::span<Line> code = std::span(handler.lines).first(handler.lines.size() - 1);

  std::map<uint32_t, uint32_t> exits;
  for (const Block& block : graph.blocks) {
    graph.budget.spend(4 + block.successors.size());
    if (!graph.is_within(block.scope, scope)) continue;
    if (block.ends_with(Action::leave)) return;
    for (const uint32_t successor : block.successors) {
      if (!graph.is_within(graph.blocks[successor].scope, scope)) ++exits[successor];
    }
  }
  const std::vector<uint32_t> entries = graph.count_entries();
  const auto is_alike = [](const Line& one, const Line& other) {
    return other.action == Action::evaluate && equal(*one.value, *other.value);
  };
  for (const auto& [id, edges] : exits) {
    const Block& exit = graph.blocks[id];
    const bool is_beside = exit.scope == graph.scopes[scope].parent || code[0].value->is(Op::unlock);
    if (entries[id] != edges || !is_beside || exit.lines.size() < code.size() ||
        !std::ranges::equal(code, std::span(exit.lines).first(code.size()), is_alike)) {
      return;
    }
  }
  for (const auto& [id, edges] : exits) {
    std::vector<Line>& lines = graph.blocks[id].lines;
    for (size_t index = 0; index < code.size(); ++index) code[index].add_origins(lines[index]);
    lines.erase(lines.begin(), lines.begin() + std::ssize(code));
  }
  for (const Line& line : code) {
    walk(*line.value, [&](const Value& part) {
      if (is_store(part) && part.operands[0].is(Op::variable)) graph.locals[part.operands[0].number].is_pinned = true;
    });
  }
  handler.lines.back() = {Action::end_finally};
  clauses[0] = {.kind = HandlerKind::finally, .body = clauses[0].body};
}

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

// CIL cannot return from within a `try`, so it stores the result and jumps out.
void return_in_place(Graph& graph) {
  const size_t count = graph.blocks.size();
  for (size_t id = 0; id < count; ++id) {
    const uint32_t scope = graph.blocks[id].scope;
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

}  // namespace

void simplify_exits(Graph& graph) {
  if (graph.scopes.size() == 1) return;
  if (graph.style == Style::java) {
    for (auto scope = static_cast<uint32_t>(graph.scopes.size()); scope-- > 0;) recover_finally(graph, scope);
  }
  return_in_place(graph);
}

}  // namespace rea::bytecode
