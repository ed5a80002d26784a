// Compilers write a small memcpy or memset as a run of loads and stores.

#include <algorithm>
#include <map>

#include "native/decompile/reshape/reshape.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr size_t least_stores = 4;
constexpr uint64_t least_bytes = 32;

// An address as something that varies, or a kind of symbol, and a number.
struct Position {
  Value base;
  Op symbol;
  int64_t offset;

  explicit Position(Value address)
      : base(address->is_symbol() ? nullptr : split_offset(address).base),
        symbol(address->is_symbol() ? address->op : Op::constant),
        offset(as_signed(address->is_symbol() ? address->immediate : split_offset(address).amount, address->width)) {}
  bool is_beside(const Position& other) const { return base == other.base && symbol == other.symbol; }
};

class CopyFinder {
 public:
  explicit CopyFinder(Graph& graph) : graph_(graph), uses_(count_uses(graph)) {}

  bool find_in(Block* block) {
    const std::vector<Value> effects = std::exchange(block->effects, {});
    for (size_t start = 0; start < effects.size();) {
      const size_t length = replace_run(block, std::span(effects).subspan(start));
      if (length == 0) block->effects.push_back(effects[start]);
      start += std::max<size_t>(length, 1);
    }
    return block->effects.size() != effects.size();
  }

 private:
  static bool is_like(Value store, Value first) {
    const Position to(store->in[0]);
    const Position model(first->in[0]);
    if (!to.is_beside(model) || first->in[1]->equals(0)) return to.is_beside(model) && store->in[1]->equals(0);
    if (!store->in[1]->is(Op::load)) return false;
    const Position from(store->in[1]->in[0]);
    const Position source(first->in[1]->in[0]);
    // A pointer might overlap the other side, and then the order of the loads and stores would matter.
    const bool are_apart = from.base == nullptr && to.base == nullptr && from.symbol != to.symbol;
    return are_apart && from.is_beside(source) && from.offset - to.offset == source.offset - model.offset;
  }

  // Gives how many effects the longest run at the start has, after putting one operation in their place.
  size_t replace_run(Block* block, std::span<const Value> effects) {
    constexpr size_t longest = 256;
    std::vector<Value> loaded;
    std::map<int64_t, Value> stores;
    std::map<int64_t, Value> best;
    size_t length = 0;
    for (size_t count = 1; Value effect : effects.first(std::min(effects.size(), longest))) {
      if (effect->is_volatile()) break;
      if (effect->is(Op::load) && uses_[effect->id] == 1 && loaded.size() < 16) {
        loaded.push_back(effect);
      } else if (effect->is(Op::store) && is_like(effect, stores.empty() ? effect : stores.begin()->second) &&
                 (effect->in[1]->equals(0) || std::erase(loaded, effect->in[1]) != 0)) {
        if (!stores.emplace(Position(effect->in[0]).offset, effect).second) break;
      } else {
        break;
      }
      if (loaded.empty() && stores.size() >= least_stores && bytes_of(stores) >= least_bytes)
        std::tie(best, length) = std::pair(stores, count);
      ++count;
    }
    if (length == 0) return 0;
    Value first = best.begin()->second;
    graph_.origin = first->origin;
    const bool fills = first->in[1]->equals(0);
    block->effects.push_back(graph_.pin(block, fills ? Op::fill : Op::copy, 0,
                                        {first->in[0], fills ? graph_.constant(0, 8) : first->in[1]->in[0],
                                         graph_.constant(bytes_of(best), graph_.word), graph_.constant(1, graph_.word)},
                                        1));
    return length;
  }

  // Zero if they leave a hole.
  static uint64_t bytes_of(const std::map<int64_t, Value>& stores) {
    int64_t end = stores.begin()->first;
    for (const auto& [offset, store] : stores) {
      if (offset > end) return 0;
      end = std::max(end, offset + store->in[1]->width / 8);
    }
    return end - stores.begin()->first;
  }

  Graph& graph_;
  std::vector<uint32_t> uses_;
};

}  // namespace

bool join_copies(Graph& graph) {
  const auto is_long = [](const Block* block) { return block->effects.size() >= least_stores; };
  if (!graph.uses(Pass::inlined_copies) || std::ranges::none_of(graph.blocks, is_long)) return false;
  CopyFinder finder(graph);
  bool changed = false;
  for (Block* block : graph.blocks) changed |= is_long(block) && finder.find_in(block);
  return changed;
}

}  // namespace rea::native::decompile
