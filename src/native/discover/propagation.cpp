// A forward data-flow analysis. States are kept only at leaders, and are carried from there through the nodes that
// follow by falling through, which the graph stores one after another.

#include "native/discover/propagation.h"

#include <queue>

namespace rea::native {
namespace {

// Real code settles in two or three.
constexpr size_t most_steps_per_node = 24;
constexpr uint32_t unreached = UINT32_MAX;

class Propagation {
 public:
  Propagation(const Graph& graph, const Machine& machine)
      : graph_(graph), nodes_(graph.nodes()), machine_(machine), places_(nodes_.size(), unreached) {
    leaders_.reserve(std::ranges::count(nodes_, true, &Node::is_leader));
  }

  void settle() {
    for (NodeId root = 0; root < nodes_.size(); ++root) {
      if (!nodes_[root].is_leader || places_[root] != unreached) continue;
      arrive(root, root, root == 0 ? machine_.at_entry() : State());
      while (!queue_.empty()) {
        if (steps_ > most_steps_per_node * nodes_.size()) return places_.assign(nodes_.size(), unreached);
        const NodeId leader = queue_.top().second;
        queue_.pop();
        leaders_[places_[leader]].is_queued = false;
        carry_from(leader);
      }
    }
  }

  size_t show(const StateVisitor& visit) {
    State state;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (node.is_leader) state = places_[id] == unreached ? State() : std::move(leaders_[places_[id]].state);
      visit(id, state);
      if (id + 1 == nodes_.size() || nodes_[id + 1].is_leader) continue;
      machine_.step(state, id);
      if (Machine::learns_from(state, node)) machine_.assume(state, node, false);
    }
    return steps_ + nodes_.size();
  }

 private:
  struct Leader {
    State state;
    bool is_queued = false;
  };

  void carry_from(NodeId id) {
    // Kept between blocks for the sake of its memory.
    State& state = carried_;
    for (state = leaders_[places_[id]].state;; ++id) {
      const Node& node = nodes_[id];
      ++steps_;
      machine_.step(state, id);
      const bool learns = Machine::learns_from(state, node);
      if (node.taken != no_node && !learns) {
        arrive(id, node.taken, state);
      } else if (node.taken != no_node) {
        taken_ = state;
        machine_.assume(taken_, node, true);
        arrive(id, node.taken, taken_);
      }
      if (node.instruction.is_indirect) {
        for (const NodeId target : graph_.cases(id)) arrive(id, target, state);
        steps_ += graph_.cases(id).size() / 16;
      }
      if (node.next == no_node) return;
      if (learns) machine_.assume(state, node, false);
      if (nodes_[node.next].is_leader) return arrive(id, node.next, state);
    }
  }

  void arrive(NodeId from, NodeId to, const State& state) {
    // Nothing is known in code that is never seen to run, and that must not dilute what is known elsewhere.
    if (from >= graph_.reachable_count() && to < graph_.reachable_count()) return;
    const bool is_new = places_[to] == unreached;
    if (is_new) {
      places_[to] = leaders_.size();
      leaders_.push_back({state});
    }
    Leader& leader = leaders_[places_[to]];
    if ((is_new || leader.state.join(state)) && !std::exchange(leader.is_queued, true)) {
      // Compilers lay blocks out roughly in the order that they run.
      queue_.emplace(nodes_[to].instruction.address, to);
    }
  }

  using Turn = std::pair<Address, NodeId>;

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  const Machine& machine_;
  std::vector<uint32_t> places_;  // of each node among the leaders
  std::vector<Leader> leaders_;
  State carried_, taken_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue_;
  size_t steps_ = 0;
};

}  // namespace

size_t visit_with_values(const Graph& graph, const Machine& machine, const StateVisitor& visit) {
  Propagation propagation(graph, machine);
  propagation.settle();
  return propagation.show(visit);
}

}  // namespace rea::native
