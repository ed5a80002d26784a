#include <map>

#include "native/decompile/draft.h"
#include "native/decompile/frame/layout.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// Gp, or the start of a page, from which a file's own data is reached.
bool is_base(const Subject& subject, const Draft& draft, Value value) {
  constexpr uint64_t page_size = 0x10000;
  const Address at{value->immediate};
  if ((value->is(Op::address) || value->is_constant()) && at == draft.global_pointer) return true;
  return value->is(Op::address) && at.value % page_size == 0 && subject.index.edges_into({at, at + 1}, 1).empty();
}

// A slot counts if nothing else is ever stored in it.
bool forward_slots(const Subject& subject, Draft& draft) {
  Graph& graph = draft.graph;
  std::map<int64_t, Value> held;
  std::vector<FrameAccess> accesses;
  for (const Block* block : graph.blocks) {
    for (Value effect : block->effects) {
      const std::optional<FrameAccess> access = access_of(effect);
      if (!access) continue;
      accesses.push_back(*access);
      if (!access->is_store()) continue;
      Value value = effect->in[1];

      Value& slot = held.try_emplace(access->start, value).first->second;
      if (slot != value || !is_base(subject, draft, value)) slot = nullptr;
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
  for (int copy = 0; copy < most_copies && forward_slots(subject, draft); ++copy) simplify_with_image(subject, draft);
}

}  // namespace rea::native::decompile
