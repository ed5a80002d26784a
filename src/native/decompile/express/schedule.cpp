#include "native/decompile/express/schedule.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "native/decompile/ssa/control.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr unsigned deepest_expression = 16;
constexpr size_t most_repeats = 64;
constexpr int longest_move = 8;  // of a load, in blocks

// Edges that bring the same values share a block.
void split_edges(Graph& graph) {
  for (Block* block : std::vector(graph.blocks)) {
    std::vector<std::pair<Operands, Blocks>> groups;
    std::map<Operands, size_t> by_values;
    for (size_t place = 0; place < block->predecessors.size() && !block->phis.empty(); ++place) {
      Operands values;
      for (Value phi : block->phis) values.push_back(phi->in[place]);
      const auto [group, is_new] = by_values.try_emplace(values, groups.size());
      if (is_new) groups.emplace_back(std::move(values), Blocks());
      groups[group->second].second.push_back(block->predecessors[place]);
    }
    for (const auto& [values, group] : groups) {
      if (group.size() == 1 && group[0]->successors.size() == 1) continue;
      Block* edge = graph.add_block(block->address);
      graph.origin = group[0]->exit->origin;
      edge->exit = graph.pin(edge, Op::jump, 0);
      edge->successors = {block};
      for (size_t place = 0; place < values.size(); ++place) block->phis[place]->in.push_back(values[place]);
      block->predecessors.push_back(edge);
      for (Block* from : group) redirect_edge(from, block, edge);
    }
  }
  order_blocks(graph);
}

struct Use {
  Block* block;
  uint32_t place;   // of the statement: it comes before this effect, or is that effect, or else the exit
  uint32_t anchor;  // of the nearest call around the use, or else of the statement
  uint8_t depth = 0;
  uint8_t loads_around = 0;  // since that anchor
  bool is_conditional = false;
  bool is_address = false;
  bool is_phi_operand = false;
};

class Scheduler {
 public:
  Scheduler(Graph& graph, const IsHidden& is_hidden)
      : graph_(graph),
        is_hidden_(is_hidden),
        dominators_(graph),
        places_(graph.node_count()),
        counts_(graph.node_count()),
        sizes_(graph.node_count()),
        uses_(graph.node_count()),
        writes_before_(graph.blocks.size()),
        placed_(graph.blocks.size()) {
    schedule_.is_named.resize(graph.node_count());
    schedule_.statements.resize(graph.blocks.size());
  }

  Schedule run(const std::vector<Value>& parameters) && {
    for (Value parameter : parameters) schedule_.is_named[parameter->id] = true;
    put_in_order();
    for (Value node : std::views::reverse(order_)) decide(node);
    for (Block* block : graph_.blocks) {
      std::vector<std::pair<uint32_t, Value>>& placed = placed_[block->id];
      std::ranges::reverse(placed);
      // At one place, the values that a statement needs come before it.
      std::ranges::stable_sort(placed, {},
                               [](const auto& row) { return std::pair(row.first, row.second->block != nullptr); });
      sink_steps(placed);
      for (const auto& [place, node] : placed) schedule_.statements[block->id].push_back(node);
    }
    return std::move(schedule_);
  }

 private:
  static uint32_t end_of(const Block* block) { return static_cast<uint32_t>(block->effects.size()); }

  // The next value of a variable is best set after all else that needs the present one.
  void sink_steps(std::vector<std::pair<uint32_t, Value>>& placed) const {
    constexpr size_t farthest = 32;
    for (size_t start = placed.size(); start-- != 0;) {
      Value step = placed[start].second;
      if (step->block != nullptr || !step->is(Op::add) || !step->in[0]->is(Op::phi)) continue;
      for (size_t at = start; at + 1 < placed.size() && at - start < farthest; ++at) {
        const auto& [place, next] = placed[at + 1];
        bool is_read = false;
        schedule_.for_each_read(next, [&](Value value) { is_read |= value == step; });
        if (is_read || place != placed[at].first || next->block != nullptr) break;
        std::swap(placed[at], placed[at + 1]);
      }
    }
  }

  void visit(Value root, std::vector<bool>& seen) {
    boost::container::small_vector<std::pair<Value, size_t>, 16> path;
    const auto reach = [&](Value node) {
      ++counts_[node->id];
      if (node->block == nullptr && !seen[node->id]) path.emplace_back(node, 0);
      seen[node->id] = true;
    };
    for (reach(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next != node->in.size()) {
        reach(node->in[next++]);
      } else {
        order_.push_back(node);
        path.pop_back();
      }
    }
  }

  // Each node comes before all that use it, phis aside.
  void put_in_order() {
    std::vector<bool> seen(graph_.node_count());
    for (Block* block : graph_.blocks) {
      std::vector<uint32_t>& writes = writes_before_[block->id] = {0};
      for (Value phi : block->phis) schedule_.is_named[phi->id] = true;
      for (Value effect : block->effects) {
        for (Value operand : effect->in) visit(operand, seen);
        places_[effect->id] = static_cast<uint32_t>(writes.size() - 1);
        writes.push_back(writes.back() + (effect->writes() ? 1 : 0));
        order_.push_back(effect);
      }
      const Use at_end{block, end_of(block), end_of(block)};
      for (size_t place = 0; Value operand : block->exit->in) {
        visit(operand, seen);
        uses_[operand->id].emplace_back(at_end).is_conditional = is_hidden_(block->exit, place++);
      }
      for (const Block* next : block->successors) {
        const size_t place = next->phis.empty() ? 0 : predecessor_index(next, block);
        for (Value phi : next->phis) {
          visit(phi->in[place], seen);
          uses_[phi->in[place]->id].emplace_back(at_end).is_phi_operand = true;
        }
      }
    }
    for (Value node : order_) sizes_[node->id] = size_of(node);
  }

  // About how many tokens it adds to each place that it is repeated in.
  unsigned size_of(Value node) const {
    constexpr unsigned never_repeated = 100;
    if (node->in.empty() || node->is(Op::result)) return 1;
    if (node->block != nullptr) return never_repeated;
    unsigned size = node->is_extension() || (node->is(Op::extract) && node->immediate == 0) ? 0
                    : node->is(Op::select)                                                  ? 4
                                                                                            : 1;
    for (Value operand : node->in)
      size += counts_[operand->id] > 1 || operand->is(Op::phi) || operand->in.empty() ? 1 : sizes_[operand->id];
    return std::min(size, never_repeated);
  }

  bool can_move(Value load, const Use& use) const {
    const Block* block = use.block;
    uint32_t end = use.anchor;
    for (int steps = 0; block != load->block; ++steps) {
      if (steps == longest_move || block->predecessors.size() != 1 || writes_before_[block->id][end] != 0) return false;
      block = block->predecessors[0];
      end = end_of(block);
    }
    return writes_before_[block->id][end] == writes_before_[block->id][places_[load->id]];
  }

  // A variable in memory reads as well as a copy of it would.
  bool is_plain_load(Value load, size_t uses) const {
    Value base = split_offset(load->in[0]).base;
    const bool is_variable = base->is(Op::phi) || schedule_.names(base);
    return base->in.empty() && !is_variable ? uses <= 4 : is_variable && uses <= 2;
  }

  bool is_written_in_place(Value node, std::span<const Use> uses) const {
    if (node->is(Op::result)) return true;
    if (uses.size() > most_repeats && !node->in.empty())
      return std::ranges::all_of(uses, &Use::is_address) && sizes_[node->id] <= 3;
    if (node->in.empty() && node->block == nullptr) return true;
    if (std::ranges::any_of(uses, [](const Use& use) { return use.depth >= deepest_expression; })) return false;
    if (node->is(Op::load) && !node->is_volatile()) {
      const bool may_repeat = std::ranges::none_of(uses, &Use::is_phi_operand) && is_plain_load(node, uses.size());
      return (uses.size() == 1 || may_repeat) &&
             std::ranges::all_of(uses, [&](const Use& use) { return can_move(node, use); });
    }
    if (node->block != nullptr) {
      return uses.size() == 1 && node->width != 0 && !node->is(Op::allocate) && uses[0].block == node->block &&
             !uses[0].is_conditional && uses[0].anchor - places_[node->id] - 1 == uses[0].loads_around;
    }
    if (uses.size() == 1) return true;
    const unsigned size = sizes_[node->id];
    if (std::ranges::any_of(uses, &Use::is_phi_operand) && size > 1) return false;
    if (size <= (uses.size() == 2 ? 7U : 5U) && std::ranges::all_of(uses, &Use::is_address)) return true;
    constexpr unsigned cost_of_name = 4;
    return (uses.size() - 1) * size <= uses.size() + cost_of_name;
  }

  Use latest_common(std::span<const Use> uses) const {
    Block* block = uses[0].block;
    for (const Use& use : uses) block = dominators_.common(block, use.block);
    uint32_t place = end_of(block);
    for (const Use& use : uses) place = use.block == block ? std::min(place, use.place) : place;
    return {block, place, place};
  }

  void decide(Value node) {
    if (schedule_.names(node)) return;
    std::vector<Use> uses = std::move(uses_[node->id]);
    const bool is_in_place = !uses.empty() && is_written_in_place(node, uses);
    if (!is_in_place) {
      schedule_.is_named[node->id] = !uses.empty();
      uses = {node->block != nullptr ? Use{node->block, places_[node->id], places_[node->id]} : latest_common(uses)};
      placed_[uses[0].block->id].emplace_back(uses[0].place, node);
    }
    const bool accesses = node->is(Op::load) || node->is(Op::store);
    const bool is_logical =
        node->is(Op::select) || (node->width == 1 && (node->is(Op::bit_and) || node->is(Op::bit_or)));
    for (size_t place = 0; place < node->in.size(); ++place) {
      for (Use use : uses) {
        ++use.depth;
        use.is_phi_operand = false;
        use.is_address =
            accesses ? place == 0 : use.is_address && (node->is(Op::add) || node->is(Op::mul) || node->is_extension());
        use.is_conditional |= (is_logical && (place != 0 || node->width == 1)) || is_hidden_(node, place);
        if (is_in_place && node->is(Op::load)) ++use.loads_around;
        if (is_in_place && node->writes()) std::tie(use.anchor, use.loads_around) = std::pair(places_[node->id], 0);
        if (!node->in[place]->in.empty() || node->in[place]->block != nullptr || uses_[node->in[place]->id].empty())
          uses_[node->in[place]->id].push_back(use);
      }
    }
  }

  Graph& graph_;
  const IsHidden& is_hidden_;
  Dominators dominators_;
  std::vector<Value> order_;
  std::vector<uint32_t> places_, counts_, sizes_;
  std::vector<std::vector<Use>> uses_;
  std::vector<std::vector<uint32_t>> writes_before_;  // by block and place
  std::vector<std::vector<std::pair<uint32_t, Value>>> placed_;
  Schedule schedule_;
};

}  // namespace

Schedule make_schedule(Graph& graph, const std::vector<Value>& parameters, const IsHidden& is_hidden) {
  split_edges(graph);
  return Scheduler(graph, is_hidden).run(parameters);
}

}  // namespace rea::native::decompile
