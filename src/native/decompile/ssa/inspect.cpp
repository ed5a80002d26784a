#include <fmt/core.h>

#include <algorithm>

#include "native/decompile/ssa/control.h"

namespace rea::native::ssa {
namespace {

std::string line_of(Value node) {
  std::string line = fmt::format("  %{}:{} = {}", node->id, node->width, ir::info(node->op).name);
  if (node->immediate != 0 || node->is_constant()) line += '[' + hex(node->immediate) + ']';
  for (Value operand : node->in) line += fmt::format(" %{}", operand->id);
  return line + '\n';
}

bool widths_agree(Value node) {
  const auto all_are = [&](Width width) {
    return std::ranges::all_of(node->in, [&](Value operand) { return operand->width == width; });
  };
  switch (ir::info(node->op).shape) {
    case ir::Shape::integer:
    case ir::Shape::floating:
      return all_are(node->width);
    case ir::Shape::shift:
      return node->in[0]->width == node->width;
    case ir::Shape::compare:
      return node->width == 1 && all_are(node->in[0]->width);
    default:
      break;
  }
  if (node->is(Op::phi)) return all_are(node->width) && node->in.size() == node->block->predecessors.size();
  if (node->is(Op::select))
    return node->in[0]->width == 1 && node->in[1]->width == node->width && node->in[2]->width == node->width;
  if (node->is(Op::extract)) return node->immediate + node->width <= node->in[0]->width;
  if (node->is(Op::insert)) return node->immediate + node->in[1]->width <= node->width;
  return !node->is_extension() || node->in[0]->width < node->width;
}

}  // namespace

std::optional<std::string> first_fault(const Graph& graph) {
  std::vector<bool> is_placed(graph.node_count());
  for (Block* block : graph.blocks) {
    for (Value phi : block->phis) is_placed[phi->id] = phi->block == block;
    for (Value effect : block->effects) is_placed[effect->id] = effect->block == block;
    is_placed[block->exit->id] = true;
  }
  for (Value node : live_nodes(graph)) {
    if (node->block != nullptr && !is_placed[node->id]) return "no block holds" + line_of(node);
    if (!widths_agree(node)) return "widths do not fit" + line_of(node);
  }
  return std::nullopt;
}

}  // namespace rea::native::ssa
