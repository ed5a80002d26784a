#include "replay/blocks.h"

#include "domain/names.h"

namespace rea::replay {

// No case that counts can reach a block that ends the program as a fault, or one that only an exception enters.
BlockCoverage::BlockCoverage(const World& world, const CodeIndex::Function& function) : world_(world) {
  const Subject& subject = world.subject;
  std::set<Address> failures, landing_pads;
  for (const CodeIndex::Edge& edge : subject.index.edges(function)) {
    const std::string name = edge.transfers_control() ? name_at(subject.index, edge.to).value_or("") : "";
    // A compiler calls sqrt only for a negative number, which a sum of squares never is.
    if (name == "sqrt" || name == "sqrtf" || name.starts_with("__stack_chk_fail") || name.starts_with("__assert_") ||
        name == "abort")
      failures.insert(edge.from);
  }
  for (const Flow& flow : subject.index.flows(function)) {
    if (flow.kind == FlowKind::landing_pad) landing_pads.insert(flow.to);
  }
  const FunctionBody body = subject.model.program().body(subject.index.facts(function));
  std::map<Address, const BasicBlock*> blocks;
  for (const BasicBlock& block : body.blocks) blocks[block.range.start] = &block;
  for (std::vector<Address> waiting{function.entry}; !waiting.empty();) {
    const auto block = blocks.extract(waiting.back());
    waiting.pop_back();
    if (block.empty() || landing_pads.contains(block.key())) continue;
    const auto failure = failures.lower_bound(block.key());
    if (block.key() == function.entry || failure == failures.end() || !block.mapped()->range.contains(*failure))
      is_reached_[world.loaded(block.key())] = false;
    waiting.insert(waiting.end(), block.mapped()->successors.begin(), block.mapped()->successors.end());
  }
}

// The emulator's blocks run on through the starts of others.
void BlockCoverage::add(std::span<const Span> run) {
  for (const Span& span : run) {
    for (auto block = is_reached_.lower_bound(span.start); block != is_reached_.end() && block->first < span.end();
         ++block)
      covered_ += std::exchange(block->second, true) ? 0 : 1;
  }
}

std::vector<Address> BlockCoverage::never_reached() const {
  std::vector<Address> addresses;
  for (const auto& [address, is_reached] : is_reached_) {
    if (!is_reached) addresses.push_back(world_.in_file(address));
  }
  return addresses;
}

}  // namespace rea::replay
