#include "bytecode/blocks.h"

#include <algorithm>
#include <set>

#include "base/lists.h"

namespace rea::bytecode {
namespace {

Address first_code(const Handler& handler) {
  return handler.kind == HandlerKind::filtered ? handler.filter : handler.entry;
}

// Ranges that all overlap would make the edges quadratic.
void add_handler_edges(std::vector<BasicBlock>& blocks, std::span<const Handler> handlers) {
  constexpr size_t most_edges = 1'000'000;
  size_t edges = 0;
  for (const Handler& handler : handlers) {
    auto block = std::ranges::lower_bound(blocks, handler.guarded.start, {},
                                          [](const BasicBlock& one) { return one.range.start; });
    for (; block != blocks.end() && block->range.start < handler.guarded.end && ++edges <= most_edges; ++block)
      block->successors.push_back(first_code(handler));
  }
}

}  // namespace

std::vector<BasicBlock> basic_blocks(std::span<const Step> steps, std::span<const Handler> handlers) {
  std::set<Address> leaders;
  for (const Step& step : steps) leaders.insert(step.targets.begin(), step.targets.end());
  for (const Handler& handler : handlers)
    leaders.insert({handler.guarded.start, handler.guarded.end, handler.entry, first_code(handler)});

  std::vector<BasicBlock> blocks;
  std::set<Address> starts;
  bool is_open = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (!is_open) {
      blocks.push_back({step.range});
      starts.insert(step.range.start);
    }
    BasicBlock& block = blocks.back();
    block.range.end = step.range.end;
    const bool goes_on = step.falls_through && i + 1 < steps.size();
    is_open = goes_on && step.targets.empty() && !leaders.contains(steps[i + 1].range.start);
    if (is_open) continue;
    block.successors = step.targets;
    if (goes_on) block.successors.push_back(steps[i + 1].range.start);
  }
  add_handler_edges(blocks, handlers);
  for (BasicBlock& block : blocks) {
    std::erase_if(block.successors, [&](Address successor) { return !starts.contains(successor); });
    sort_unique(block.successors);
  }
  return blocks;
}

}  // namespace rea::bytecode
