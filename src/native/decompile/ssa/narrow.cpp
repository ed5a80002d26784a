#include <algorithm>
#include <bit>

#include "native/decompile/ssa/demand.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::ssa {
namespace {

// Whether the upper half was put together apart from the lower, as the lanes of a vector are.
bool has_lanes(Value value) {
  return value->is(Op::insert) && value->width <= 64 && value->immediate >= value->width / 2U &&
         value->in[1]->width >= 8;
}

class Narrower {
 public:
  Narrower(Graph& graph, bool extends_by_sign)
      : graph_(graph), extends_by_sign_(extends_by_sign), nodes_(live_nodes(graph)), demand_(graph) {}

  bool run() {
    find_upper_zeros();
    for (Block* block : graph_.blocks) {
      for (Value phi : std::vector(block->phis)) narrow_phi(phi);
    }
    // The new phis may use more of a value than the old ones were found to, so nothing is dropped in the same round.
    if (replace(graph_, replacements_)) return true;
    for (Value node : nodes_) drop_undemanded(node);
    if (replace(graph_, replacements_)) return true;
    return split_stores() || split_loads();
  }

 private:
  // For each phi, the bits that may be set, and the widest value that was extended to give them.
  void find_upper_zeros() {
    possible_.assign(graph_.node_count(), 0);
    sources_.assign(graph_.node_count(), 0);
    is_wide_.assign(graph_.node_count(), !extends_by_sign_);
    for (bool changed = true; changed;) {
      changed = false;
      for (const Block* block : graph_.blocks) {
        for (Value phi : block->phis) {
          for (Value operand : phi->in) {
            const bool is_phi = operand->is(Op::phi);
            const uint64_t bits = is_phi                         ? possible_[operand->id]
                                  : operand->is(Op::unspecified) ? 0
                                                                 : operand->possible;
            const Width source = is_phi                  ? sources_[operand->id]
                                 : operand->is(Op::zext) ? operand->in[0]->width
                                 : operand->in.empty()   ? 0
                                                         : operand->width;
            const bool is_wide =
                is_phi ? is_wide_[operand->id] : !is_extended_word(operand) && !operand->is(Op::unspecified);
            changed |= is_wide && !is_wide_[phi->id];
            is_wide_[phi->id] = is_wide_[phi->id] || is_wide;
            changed |= (bits & ~possible_[phi->id]) != 0 || source > sources_[phi->id];
            possible_[phi->id] |= bits;
            sources_[phi->id] = std::max(sources_[phi->id], source);
          }
        }
      }
    }
  }

  Value part_of(Value phi, Width width, unsigned offset) {
    Operands parts;
    graph_.origin = phi->origin;
    for (Value operand : phi->in) parts.push_back(graph_.extract(operand, width, offset));
    return phi->block->phis.emplace_back(graph_.pin(phi->block, Op::phi, width, std::move(parts)));
  }

  void narrow_phi(Value phi) {
    if (phi->width > 64 || phi->width <= 8) return;
    const Width source = sources_[phi->id] == 0 ? 32 : sources_[phi->id];
    const Width width = std::min(width_holding(demand_.of(phi)), std::max(source, width_holding(possible_[phi->id])));
    const Width half = phi->width / 2;
    if (width < phi->width) {
      replacements_[phi] = graph_.zext(part_of(phi, width, 0), phi->width);
    } else if (phi->width == 64 && !is_wide_[phi->id]) {
      replacements_[phi] = graph_.extend(Op::sext, part_of(phi, half, 0), phi->width);
    } else if (std::ranges::any_of(phi->in, has_lanes)) {
      Value lower = graph_.zext(part_of(phi, half, 0), phi->width);
      replacements_[phi] = graph_.insert(lower, part_of(phi, half, half), half);
    }
  }

  void drop_undemanded(Value node) {
    const uint64_t bits = demand_.of(node);
    if (node->width == 0 || node->width > 64 || node->in.empty() || node->writes() || replacements_.contains(node))
      return;
    graph_.origin = node->origin;
    if (bits == 0) {
      replacements_[node] = graph_.undefined(node->width);
    } else if (node->is(Op::insert)) {
      const uint64_t field = ones(node->in[1]->width) << node->immediate;
      if ((bits & field) == 0) replacements_[node] = node->in[0];
      if ((bits & ~field) == 0 && node->immediate == 0) replacements_[node] = graph_.zext(node->in[1], node->width);
    }
  }

  bool split_stores() {
    bool changed = false;
    for (Block* block : graph_.blocks) {
      for (Value effect : std::exchange(block->effects, {})) {
        const bool splits = effect->is(Op::store) && !effect->is_volatile() && has_lanes(effect->in[1]);
        graph_.origin = effect->origin;
        splits ? store_lanes(block, effect->in[0], effect->in[1]) : block->effects.push_back(effect);
        changed |= splits;
      }
    }
    return changed;
  }

  void store_lanes(Block* block, Value address, Value value) {
    if (!has_lanes(value)) return block->effects.push_back(graph_.pin(block, Op::store, 0, {address, value}));
    const Width half = value->width / 2;
    for (const unsigned offset : {0U, unsigned{half}})
      store_lanes(block, graph_.with(Op::add, address, offset / 8),
                  graph_.extract(value, half, 8 * graph_.place_in_memory(value->width, half, offset)));
  }

  // A load that is only ever taken apart becomes a load of each part.
  bool split_loads() {
    std::unordered_map<Value, std::vector<Value>> parts;
    std::vector<bool> is_used_whole(graph_.node_count());
    for (Value node : nodes_) {
      const bool is_part = node->is(Op::extract) && node->width >= 8 && node->immediate % 8 == 0;
      for (Value operand : node->in) {
        if (operand->is(Op::load) && is_part) parts[operand].push_back(node);
        if (!is_part) is_used_whole[operand->id] = true;
      }
    }
    for (Block* block : graph_.blocks) {
      for (Value effect : std::exchange(block->effects, {})) {
        block->effects.push_back(effect);
        if (is_used_whole[effect->id] || effect->is_volatile() || !parts.contains(effect)) continue;
        graph_.origin = effect->origin;
        for (Value part : parts[effect]) {
          Value address =
              graph_.with(Op::add, effect->in[0], graph_.place_in_memory(effect->width, part->width, part->immediate));
          replacements_[part] = block->effects.emplace_back(graph_.pin(block, Op::load, part->width, {address}));
        }
      }
    }
    return replace(graph_, replacements_);
  }

  Graph& graph_;
  bool extends_by_sign_;
  std::vector<Value> nodes_;
  Demand demand_;
  std::vector<uint64_t> possible_;
  std::vector<Width> sources_;
  std::vector<bool> is_wide_;  // not known to be 32 bits, extended by their sign
  Replacements replacements_;
};

}  // namespace

bool narrow(Graph& graph, bool extends_by_sign) {
  return graph.uses(Pass::narrow) && Narrower(graph, extends_by_sign).run();
}

}  // namespace rea::native::ssa
