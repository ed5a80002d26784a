// A forward data-flow analysis. States are kept only at leaders, and are carried from there through the nodes that
// follow by falling through, which the graph stores one after another.

#include "native/discover/propagation.h"

#include <queue>

namespace rea::native {
namespace {

// Real code settles in two or three.
constexpr size_t most_steps_per_node = 24;

class Propagation {
 public:
  Propagation(const Graph& graph, const Machine& machine) : graph_(graph), nodes_(graph.nodes()), machine_(machine) {}

  void settle() {
    for (NodeId root = 0; root < nodes_.size(); ++root) {
      if (!nodes_[root].is_leader || leaders_.contains(root)) continue;
      arrive(root, root, root == 0 ? machine_.at_entry() : State());
      while (!queue_.empty()) {
        if (steps_ > most_steps_per_node * nodes_.size()) return leaders_.clear();
        const NodeId leader = queue_.top().second;
        queue_.pop();
        leaders_.at(leader).is_queued = false;
        carry_from(leader);
      }
    }
  }

  size_t show(const StateVisitor& visit) {
    State state;
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (node.is_leader) {
        const auto leader = leaders_.find(id);
        state = leader == leaders_.end() ? State() : std::move(leader->second.state);
      }
      visit(id, state);
      machine_.step(state, id);
      machine_.assume(state, node, false);
    }
    return steps_ + nodes_.size();
  }

 private:
  struct Leader {
    State state;
    bool is_queued = false;
  };

  void carry_from(NodeId id) {
    for (State state = leaders_.at(id).state;; ++id) {
      const Node& node = nodes_[id];
      ++steps_;
      machine_.step(state, id);
      if (node.taken != no_node && node.instruction.condition == Condition::other && node.instruction.predicate == 0 &&
          node.slot == no_node) {
        arrive(id, node.taken, state);
      } else if (node.taken != no_node) {
        State taken = state;
        machine_.assume(taken, node, true);
        arrive(id, node.taken, taken);
      }
      if (node.instruction.is_indirect) {
        for (const NodeId target : graph_.cases(id)) arrive(id, target, state);
        steps_ += graph_.cases(id).size() / 16;
      }
      if (node.next == no_node) return;
      machine_.assume(state, node, false);
      if (nodes_[node.next].is_leader) return arrive(id, node.next, state);
    }
  }

  void arrive(NodeId from, NodeId to, const State& state) {
    // Nothing is known in code that is never seen to run, and that must not dilute what is known elsewhere.
    if (from >= graph_.reachable_count() && to < graph_.reachable_count()) return;
    const auto [found, is_new] = leaders_.try_emplace(to);
    Leader& leader = found->second;
    if (is_new) leader.state = state;
    if ((is_new || leader.state.join(state)) && !std::exchange(leader.is_queued, true)) {
      // Compilers lay blocks out roughly in the order that they run.
      queue_.emplace(nodes_[to].instruction.address, to);
    }
  }

  using Turn = std::pair<Address, NodeId>;

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  const Machine& machine_;
  boost::unordered_flat_map<NodeId, Leader> leaders_;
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
