#include <map>

#include "native/decompile/draft.h"
#include "native/decompile/frame/layout.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// A slot counts if nothing else is ever stored in it.
bool forward_slots(Graph& graph, Address pointer) {
  std::map<int64_t, Value> held;
  std::vector<FrameAccess> accesses;
  for (const Block* block : graph.blocks) {
    for (Value effect : block->effects) {
      const std::optional<FrameAccess> access = access_of(effect);
      if (!access) continue;
      accesses.push_back(*access);
      if (!access->is_store()) continue;
      Value value = effect->in[1];
      const bool is_pointer = (value->is(Op::address) || value->is_constant()) && value->immediate == pointer.value;
      Value& slot = held.try_emplace(access->start, value).first->second;
      if (!is_pointer) slot = nullptr;
    }
  }
  Replacements loaded;
  for (const FrameAccess& access : accesses) {
    const auto slot = held.find(access.start);
    if (slot == held.end() || slot->second == nullptr || access.end - access.start != graph.word / 8) continue;
    access.is_store() ? void(std::erase(access.node->block->effects, access.node))
                      : void(loaded[access.node] = slot->second);
  }
  return replace(graph, loaded);
}

}  // namespace

void forward_global_pointer(const Subject& subject, Draft& draft) {
  constexpr int most_copies = 4;
  if (!subject.abi.own_address || !draft.global_pointer) return;
  for (int copy = 0; copy < most_copies && forward_slots(draft.graph, *draft.global_pointer); ++copy)
    simplify_with_image(subject, draft);
}

}  // namespace rea::native::decompile
