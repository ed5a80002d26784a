// D8 loads a constant once and reads it wherever that number is needed, at any type, even from a register that goes on
// to be a variable. So before webs are formed, a read that only one constant can reach is given that constant.

#include <utility>

#include "bytecode/graph.h"

namespace rea::bytecode {
namespace {

constexpr size_t most_facts = 4'000'000;

// For each register, the constant that it holds, or null.
using State = std::vector<const Value*>;

class Constants {
 public:
  Constants(Graph& graph, const std::vector<LocalName>& names)
      : graph_(graph), names_(graph.locals.size()), states_(graph.blocks.size()) {
    for (const LocalName& name : names) {
      if (name.variable < names_.size()) names_[name.variable].push_back(name.range);
    }
  }

  void run() {
    states_[0] = State(graph_.locals.size());
    for (has_changed_ = true; std::exchange(has_changed_, false);) {
      for (uint32_t id = 0; id < states_.size(); ++id) flow(id);
    }
    std::vector<std::pair<Value*, Value>> replacements;
    for (uint32_t id = 0; id < states_.size(); ++id) {
      State& state = states_[id];
      for (Line& line : graph_.blocks[id].lines) {
        if (!line.value || state.empty()) continue;
        walk(line.defined() ? line.value->operands[1] : *line.value, [&](Value& part) {
          if (part.is(Op::variable) && state[part.number] != nullptr && !is_named(part.number, line))
            replacements.emplace_back(&part, as(part.wanted, *state[part.number]));
        });
        apply(line, state);
      }
    }
    for (auto& [place, value] : replacements) *place = std::move(value);
  }

 private:
  bool is_named(uint64_t variable, const Line& line) {
    graph_.budget.spend(names_[variable].size());
    return !line.origins.empty() &&
           std::ranges::any_of(names_[variable], [&](AddressRange range) { return range.contains(line.origins[0]); });
  }

  static void apply(const Line& line, State& state) {
    if (const std::optional<uint32_t> defined = line.defined()) {
      const Value& value = line.value->operands[1];
      state[*defined] = value.is(Op::number) ? &value : nullptr;
    }
  }

  void meet(uint32_t id, const State& state) {
    State& known = states_[id];
    graph_.budget.spend(1 + state.size() / 16);
    has_changed_ |= known.empty();
    if (known.empty()) known = state;
    for (size_t index = 0; index < known.size(); ++index) {
      if (known[index] == nullptr || (state[index] != nullptr && state[index]->number == known[index]->number))
        continue;
      known[index] = nullptr;
      has_changed_ = true;
    }
  }

  void flow(uint32_t id) {
    State state = states_[id];
    if (state.empty()) return;
    const Block& block = graph_.blocks[id];
    for (const Line& line : block.lines) {
      if (!block.handlers.empty() && line.may_throw()) {
        for (const uint32_t handler : block.handlers) meet(graph_.catchers[handler].entry_block, state);
      }
      apply(line, state);
    }
    for (const uint32_t successor : block.successors) meet(successor, state);
  }

  Graph& graph_;
  std::vector<std::vector<AddressRange>> names_;
  std::vector<State> states_;  // on entry to each block; empty until it is reached
  bool has_changed_ = false;
};

}  // namespace

void propagate_constants(Graph& graph, const std::vector<LocalName>& names) {
  if (graph.style == Style::java && graph.blocks.size() * graph.locals.size() <= most_facts)
    Constants(graph, names).run();
}

}  // namespace rea::bytecode
