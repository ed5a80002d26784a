#include "native/decompile/express/coalesce.h"

#include <algorithm>

#include "native/decompile/ssa/control.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr size_t most_values_times_blocks = size_t{1} << 29;
constexpr uint32_t unnumbered = UINT32_MAX;

class Coalescer {
 public:
  Coalescer(const Graph& graph, const Schedule& schedule)
      : graph_(graph), schedule_(schedule), numbers_(graph.node_count(), unnumbered), groups_(graph.node_count()) {
    for (const Block* block : graph.blocks) {
      for (Value phi : block->phis) {
        number(phi);
        std::ranges::for_each(phi->in, [&](Value operand) { number(operand); });
      }
    }
    conflicts_.resize(values_.size());
  }

  Coalescing run() && {
    if (values_.empty() || values_.size() * graph_.blocks.size() > most_values_times_blocks)
      return {std::move(groups_), std::move(values_), std::move(live_in_)};
    find_conflicts();
    // A copy costs most on the way round a loop.
    for (const bool goes_back : {true, false}) {
      for (const Block* block : graph_.blocks) {
        for (Value phi : block->phis) {
          for (size_t place = 0; place < phi->in.size(); ++place) {
            if ((block->predecessors[place]->id >= block->id) == goes_back && schedule_.names(phi->in[place]))
              join(phi, phi->in[place]);
          }
        }
      }
    }
    return {std::move(groups_), std::move(values_), std::move(live_in_)};
  }

 private:
  void number(Value value) {
    if (!schedule_.names(value) || numbers_[value->id] != unnumbered) return;
    numbers_[value->id] = static_cast<uint32_t>(values_.size());
    values_.push_back(value);
  }

  // Goes back through a block from what is live after it, telling `define` of each value that is set.
  void walk(const Block* block, Bitset& live, const auto& define) const {
    const auto read = [&](Value value) {
      if (numbers_[value->id] != unnumbered) live.set(numbers_[value->id]);
    };
    const auto write = [&](Value value) {
      if (numbers_[value->id] != unnumbered) define(numbers_[value->id], live.reset(numbers_[value->id]));
    };
    for (const Block* next : block->successors) {
      const size_t place = next->phis.empty() ? 0 : predecessor_index(next, block);
      for (Value phi : next->phis)
        schedule_.names(phi->in[place]) ? read(phi->in[place]) : schedule_.for_each_read(phi->in[place], read);
    }
    schedule_.for_each_read(block->exit, read);
    for (Value statement : std::views::reverse(schedule_.statements[block->id])) {
      write(statement);
      schedule_.for_each_read(statement, read);
    }
    std::ranges::for_each(block->phis, read);
    std::ranges::for_each(block->phis, write);
  }

  void find_conflicts() {
    std::vector<Bitset> read(graph_.blocks.size(), Bitset(values_.size()));
    std::vector<Bitset> written = read;
    for (const Block* block : graph_.blocks)
      walk(block, read[block->id], [&](uint32_t value, const Bitset&) { written[block->id].set(value); });
    live_in_ = solve_liveness(graph_, std::move(read), written);
    const auto conflict = [&](uint32_t value, const Bitset& live) {
      for (size_t other = live.find_first(); other != Bitset::npos; other = live.find_next(other)) {
        if (values_[other]->width != values_[value]->width || other == value) continue;
        conflicts_[value].push_back(values_[other]->id);
        conflicts_[other].push_back(values_[value]->id);
      }
    };
    for (const Block* block : graph_.blocks) {
      Bitset live(values_.size());
      for (const Block* next : block->successors) live |= live_in_[next->id];
      walk(block, live, conflict);
    }
    for (size_t parameter = live_in_[0].find_first(); parameter != Bitset::npos;
         parameter = live_in_[0].find_next(parameter))
      conflict(static_cast<uint32_t>(parameter), live_in_[0]);
  }

  void join(Value phi, Value operand) {
    uint32_t kept = groups_.find(phi->id);
    uint32_t joined = groups_.find(operand->id);
    if (conflicts_[numbers_[kept]].size() < conflicts_[numbers_[joined]].size()) std::swap(kept, joined);
    std::vector<uint32_t>& fewer = conflicts_[numbers_[joined]];
    if (kept == joined || std::ranges::any_of(fewer, [&](uint32_t other) { return groups_.find(other) == kept; }))
      return;
    groups_.join(kept, joined);
    std::ranges::copy(std::exchange(fewer, {}), std::back_inserter(conflicts_[numbers_[kept]]));
  }

  const Graph& graph_;
  const Schedule& schedule_;
  std::vector<uint32_t> numbers_;  // of the values that meet at a phi
  std::vector<Value> values_;
  std::vector<std::vector<uint32_t>> conflicts_;
  std::vector<Bitset> live_in_;
  Partition groups_;
};

}  // namespace

std::vector<Value> Coalescing::live_at(const Block* block) const {
  std::vector<Value> found;
  const Bitset& set = live[block->id];
  for (size_t number = set.find_first(); number != Bitset::npos; number = set.find_next(number))
    found.push_back(values[number]);
  return found;
}

Coalescing coalesce(const Graph& graph, const Schedule& schedule) { return Coalescer(graph, schedule).run(); }

}  // namespace rea::native::decompile
