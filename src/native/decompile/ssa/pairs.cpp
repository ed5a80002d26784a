#include "native/decompile/ssa/pairs.h"

#include <algorithm>

#include "native/decompile/ssa/double_words.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::ssa {
namespace {

bool join_operations(Graph& graph) {
  return rewrite(graph, [&](Value node) {
    if (node->width == 1) return whole_comparison(graph, node, Entries::apart);
    const std::optional<Halves> halves = halves_of(node);
    return halves ? whole_of(graph, *halves, Entries::apart, true) : nullptr;
  });
}

class Joiner {
 public:
  Joiner(Graph& graph, std::set<Address>& unaligned) : graph_(graph), unaligned_(unaligned) {}

  bool run() {
    if (join_operations(graph_)) return true;
    for (Value node : live_nodes(graph_)) {
      const std::optional<Halves> halves = halves_of(node);
      if (!halves || halves->low == halves->high || replacements_.contains(halves->low) ||
          replacements_.contains(halves->high))
        continue;
      graph_.origin = halves->low->origin;
      if (Value whole = halves->low->op == halves->high->op ? join(*halves) : nullptr) {
        replacements_[halves->low] = graph_.extract(whole, 32);
        replacements_[halves->high] = graph_.extract(whole, 32, 32);
      }
    }
    if (replace(graph_, replacements_)) return true;
    bool changed = false;
    for (Block* block : graph_.blocks) changed |= join_stores(block);
    return changed;
  }

 private:
  Value join(Halves halves) {
    if (halves.low->block == nullptr || halves.low->block != halves.high->block) return nullptr;
    if (halves.low->is(Op::phi)) return join_phis(halves);
    return halves.low->is(Op::load) ? join_loads(halves) : nullptr;
  }

  Value join_phis(Halves phis) {
    Operands operands;
    for (size_t place = 0; place < phis.low->in.size(); ++place)
      operands.push_back(joined(graph_, {phis.low->in[place], phis.high->in[place]}));
    // Two words that are only returned or passed together may be unrelated.
    const auto is_whole = [&](Value value) {
      const std::optional<Halves> halves = halves_of(value);
      if (!halves) return !value->is_constant() && !value->is(Op::zext) && !value->is(Op::insert);
      return (halves->low->is(Op::phi) && halves->high->is(Op::phi)) || whole_of(graph_, *halves) != nullptr;
    };
    if (std::ranges::none_of(operands, is_whole)) return nullptr;
    return phis.low->block->phis.emplace_back(graph_.pin(phis.low->block, Op::phi, 64, std::move(operands)));
  }

  // The lower address, if the two accesses are side by side.
  Value start_of(Halves accesses) {
    const auto [first, second] = in_order(graph_.byte_order, accesses.low, accesses.high);
    if (first->is_volatile() || second->is_volatile() || graph_.with(Op::add, first->in[0], 4) != second->in[0])
      return nullptr;
    return first->in[0];
  }

  Value add_access(Halves accesses, Operands operands) {
    const bool is_aligned = operands[0]->is_symbol() && operands[0]->immediate % 4 == 0;
    if (accesses.low->origin != accesses.high->origin && !is_aligned) unaligned_.insert(graph_.origin);
    const bool loads = operands.size() == 1;
    return graph_.pin(accesses.low->block, loads ? Op::load : Op::store, loads ? 64 : 0, std::move(operands));
  }

  Value join_loads(Halves loads) {
    Value start = start_of(loads);
    if (start == nullptr) return nullptr;
    std::vector<Value>& effects = loads.low->block->effects;
    const auto is_half = [&](Value effect) { return effect == loads.low || effect == loads.high; };
    const auto first = std::ranges::find_if(effects, is_half);
    const auto next =
        std::find_if(first + 1, effects.end(), [&](Value effect) { return is_half(effect) || effect->writes(); });
    return is_half(*next) ? *effects.insert(first, add_access(loads, {start})) : nullptr;
  }

  // The value that two stores write the halves of, if they do.
  Value stored_whole(Halves stores) {
    const Halves words{stores.low->in[1], stores.high->in[1]};
    return words.low->width == 32 && words.high->width == 32 ? whole_of(graph_, words) : nullptr;
  }

  bool join_stores(Block* block) {
    std::vector<Value> kept;
    for (Value effect : block->effects) {
      Value before = kept.empty() ? nullptr : kept.back();
      kept.push_back(effect);
      if (before == nullptr || !before->is(Op::store) || !effect->is(Op::store)) continue;
      graph_.origin = before->origin;
      for (const Halves stores : {Halves{before, effect}, Halves{effect, before}}) {
        Value start = start_of(stores);
        Value whole = start != nullptr ? stored_whole(stores) : nullptr;
        if (whole == nullptr) continue;
        kept.pop_back();
        kept.back() = add_access(stores, {start, whole});
        break;
      }
    }
    return std::exchange(block->effects, kept).size() != kept.size();
  }

  Graph& graph_;
  std::set<Address>& unaligned_;
  Replacements replacements_;
};

}  // namespace

std::optional<Halves> halves_of(Value value) {
  if (!value->is(Op::insert) || value->width != 64 || value->immediate != 32 || value->in[1]->width != 32)
    return std::nullopt;
  Value rest = value->in[0];
  return rest->is(Op::zext) && rest->in[0]->width == 32 ? std::optional(Halves{rest->in[0], value->in[1]})
                                                        : std::nullopt;
}

DoubleWords find_double_words(Graph& graph) {
  DoubleWords found;
  const auto add = [&](Halves halves) {
    const bool are_words = halves.low->width == 32 && halves.high->width == 32;
    Value whole = are_words ? whole_of(graph, halves, Entries::may_pair) : nullptr;
    if (whole != nullptr && !whole->is(Op::select)) found.operations.push_back(whole);
    return whole != nullptr && !whole->is(Op::select);
  };
  for (Value node : graph.uses(Pass::join_pairs) ? live_nodes(graph) : std::vector<Value>()) {
    if (node->is(Op::ret)) found.is_returned |= add(in_order(graph.byte_order, node->in[0], node->in[1]));
    if (const std::optional<Halves> halves = halves_of(node)) add(*halves);
    if (Value test = node->width == 1 ? whole_comparison(graph, node, Entries::may_pair) : nullptr)
      found.operations.push_back(test);
  }
  for (const Block* block : graph.uses(Pass::join_pairs) ? graph.blocks : std::vector<Block*>()) {
    for (size_t place = 1; place < block->effects.size(); ++place) {
      Value first = block->effects[place - 1];
      Value second = block->effects[place];
      if (!first->is(Op::store) || !second->is(Op::store)) continue;
      if (graph.with(Op::add, second->in[0], 4) == first->in[0]) std::swap(first, second);
      if (graph.with(Op::add, first->in[0], 4) == second->in[0])
        add(in_order(graph.byte_order, first->in[1], second->in[1]));
    }
  }
  return found;
}

bool join_pairs(Graph& graph, std::set<Address>& unaligned) {
  return graph.uses(Pass::join_pairs) && Joiner(graph, unaligned).run();
}

}  // namespace rea::native::ssa
