#include "native/decompile/ssa/simplify.h"

#include <algorithm>

#include "native/decompile/ssa/control.h"

namespace rea::native::ssa {
namespace {

constexpr int most_rounds = 24;

class Rewriter {
 public:
  Rewriter(Graph& graph, const Substitute& substitute) : graph_(graph), substitute_(substitute) {}

  void redirect(Value from, Value to) {
    slot(redirects_, from) = to;
    changed_ = true;
  }

  bool run() {
    for (Block* block : graph_.blocks) {
      std::erase_if(block->phis, [&](Value phi) { return !keeps(phi); });
      std::erase_if(block->effects, [&](Value effect) { return !keeps(effect); });
      keeps(block->exit);
    }
    for (const Block* block : graph_.blocks) {
      for (Value phi : block->phis) rewrite_operands(phi);
    }
    return changed_;
  }

 private:
  Value& slot(std::vector<Value>& table, Value node) const {
    if (node->id >= table.size()) [[unlikely]]
      grow(table);
    return table[node->id];
  }
  [[gnu::noinline]] void grow(std::vector<Value>& table) const {
    table.resize(graph_.node_count() + graph_.node_count() / 4);
  }

  void rewrite_operands(Value node) {
    for (Value& operand : node->in) {
      Value known = operand->id < done_.size() ? done_[operand->id] : nullptr;
      operand = known != nullptr ? known : rewritten(operand);
    }
  }

  bool keeps(Value node) {
    if (slot(redirects_, node) != nullptr) return false;
    if (!node->is(Op::phi)) rewrite_operands(node);
    return finish(node, node) == node;
  }

  Value finish(Value original, Value node) {
    graph_.origin = original->origin;
    Value other = substitute_ ? substitute_(node) : nullptr;
    changed_ |= other != nullptr && other != node;
    return slot(done_, original) = other != nullptr ? other : node;
  }

  Value remade(Value node) {
    if (std::ranges::all_of(node->in, [&](Value operand) { return done_[operand->id] == operand; })) return node;
    Operands operands = node->in;
    for (Value& operand : operands) operand = done_[operand->id];
    return graph_.make(node->op, node->width, std::move(operands), node->immediate);
  }

  // A chain of operations can be as long as the function, so this keeps its own stack.
  Value rewritten(Value root) {
    if (Value known = slot(done_, root)) return known;
    for (pending_.push_back(root); !pending_.empty();) {
      Value node = pending_.back();
      const size_t before = pending_.size();
      const auto need = [&](Value operand) {
        if (slot(done_, operand) == nullptr) pending_.push_back(operand);
      };
      Value other = slot(redirects_, node);
      if (slot(done_, node) == nullptr && other != nullptr) need(other);
      if (slot(done_, node) == nullptr && other == nullptr && node->block == nullptr)
        std::ranges::for_each(node->in, need);
      if (pending_.size() != before) continue;
      pending_.pop_back();
      if (done_[node->id] != nullptr) continue;
      if (other != nullptr || node->block != nullptr) {
        done_[node->id] = other != nullptr ? done_[other->id] : node;
        continue;
      }
      graph_.origin = node->origin;
      finish(node, remade(node));
    }
    return done_[root->id];
  }

  Graph& graph_;
  const Substitute& substitute_;
  std::vector<Value> done_, redirects_, pending_;
  bool changed_ = false;
};

// Finds the phis that always equal another value plus a constant, as the stack pointer does round a loop. Each is
// taken to until it is shown not to, which also sees through cycles of phis.
class PhiSolver {
 public:
  explicit PhiSolver(Graph& graph) : graph_(graph), guesses_(graph.node_count(), Offset{nullptr, 0}) {}

  void redirect_needless(Rewriter& rewriter) {
    bool changed = true;
    for (int round = 0; changed && round < 4 * most_rounds; ++round) {
      changed = false;
      for (const Block* block : graph_.blocks) {
        for (Value phi : block->phis) changed |= revise(phi);
      }
    }
    for (const Block* block : graph_.blocks) {
      for (Value phi : block->phis) {
        const Offset guess = guesses_[phi->id];
        if (changed || guess.base == phi) continue;
        rewriter.redirect(phi, guess.base == nullptr ? graph_.undefined(phi->width)
                               : guess.amount == 0   ? guess.base
                                                     : graph_.with(Op::add, guess.base, guess.amount));
      }
    }
  }

 private:
  Offset value_of(Value operand) {
    Offset value = split_offset(operand);
    if (value.base->is(Op::phi))
      value = {guesses_[value.base->id].base, value.amount + guesses_[value.base->id].amount};
    value.amount &= ones(operand->width);
    const bool folds = value.base != nullptr && (value.base->is_symbol() || value.base->is_constant());
    return folds && value.amount != 0 ? Offset{graph_.with(Op::add, value.base, value.amount), 0} : value;
  }

  bool revise(Value phi) {
    Offset met{nullptr, 0};
    for (Value operand : phi->in) {
      const Offset value = operand == phi ? Offset{nullptr, 0} : value_of(operand);
      if (value.base == nullptr) continue;
      if (value.base == phi || (met.base != nullptr && (met.base != value.base || met.amount != value.amount))) {
        met = {phi, 0};
        break;
      }
      met = value;
    }
    const Offset old = std::exchange(guesses_[phi->id], met);
    return old.base != met.base || old.amount != met.amount;
  }

  Graph& graph_;
  std::vector<Offset> guesses_;
};

void redirect_twin_phis(const Graph& graph, Rewriter& rewriter) {
  constexpr size_t most_compared = 64;
  for (const Block* block : graph.blocks) {
    const auto phis = std::span(block->phis).first(std::min(block->phis.size(), most_compared));
    for (Value phi : phis) {
      Value twin = *std::ranges::find(phis, phi->in, &Node::in);
      if (twin != phi) rewriter.redirect(phi, twin);
    }
  }
}

}  // namespace

bool rewrite(Graph& graph, const Substitute& substitute) { return Rewriter(graph, substitute).run(); }

bool replace(Graph& graph, const Replacements& replacements) {
  if (replacements.empty()) return false;
  const Substitute none;
  Rewriter rewriter(graph, none);
  for (const auto& [from, to] : replacements) {
    if (from != to) rewriter.redirect(from, to);
  }
  return rewriter.run();
}

void remove_dead_code(Graph& graph) {
  // This runs often, and is much quicker than `live_nodes` for needing no order.
  std::vector<uint8_t> is_live(graph.node_count());
  boost::container::small_vector<Value, 64> pending;
  const auto mark = [&](Value root) {
    is_live[root->id] = 1;
    for (pending.push_back(root); !pending.empty();) {
      Value node = pending.back();
      pending.pop_back();
      for (Value operand : node->in) {
        if (std::exchange(is_live[operand->id], 1) == 0 && !operand->in.empty()) pending.push_back(operand);
      }
    }
  };
  for (const Block* block : graph.blocks) {
    for (Value effect : block->effects) {
      if (effect->writes()) mark(effect);
    }
    mark(block->exit);
  }
  for (Block* block : graph.blocks) {
    std::erase_if(block->phis, [&](Value phi) { return is_live[phi->id] == 0; });
    std::erase_if(block->effects, [&](Value effect) { return is_live[effect->id] == 0; });
  }
}

void simplify(Graph& graph, const Substitute& substitute) {
  bool changed = true;
  for (int round = 0; changed && round < most_rounds; ++round) {
    remove_dead_code(graph);
    tidy_blocks(graph);
    Rewriter rewriter(graph, substitute);
    redirect_twin_phis(graph, rewriter);
    PhiSolver(graph).redirect_needless(rewriter);
    changed = rewriter.run();
  }
}

}  // namespace rea::native::ssa
