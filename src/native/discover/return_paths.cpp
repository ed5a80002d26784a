#include "native/discover/return_paths.h"

#include <algorithm>

namespace rea::native {
namespace {

// What cannot be followed may return.
bool leaves(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes()[id];
  const Instruction& instruction = node.instruction;
  if (node.exit == Exit::no_return) return false;
  return node.exit != Exit::none || instruction.control == Control::return_ ||
         (instruction.control == Control::jump && instruction.is_indirect && graph.cases(id).empty());
}

bool returns_without_calls(const Graph& graph, std::span<const Address> callees) {
  std::vector<bool> seen(graph.nodes().size());
  std::vector<NodeId> pending{0};
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (seen[id] || callees[id].value != 0) continue;
    if (leaves(graph, id)) return true;
    seen[id] = true;
    graph.for_each_successor(id, [&](NodeId to) { pending.push_back(to); });
  }
  return false;
}

class Solver {
 public:
  Solver(const Knowledge& knowledge, std::span<const ReturnQuestion> questions)
      : knowledge_(knowledge), questions_(questions), functions_(questions.size()) {
    index_.reserve(questions.size());
    for (uint32_t function = 0; function < questions.size(); ++function) {
      index_[questions[function].entry.value] = function;
      functions_[function].first_place = reached_.size();
      reached_.resize(reached_.size() + questions[function].paths->place_count);
      pending_.push_back({function, 0});
    }
  }

  std::vector<Address> solve() {
    while (!pending_.empty()) {
      const Place place = pending_.back();
      pending_.pop_back();
      reach(place);
    }
    std::vector<Address> stuck;
    for (size_t function = 0; function < functions_.size(); ++function) {
      if (!functions_[function].returns) stuck.push_back(questions_[function].entry);
    }
    return stuck;
  }

 private:
  struct Place {
    uint32_t function;
    uint32_t index;
  };
  struct Function {
    size_t first_place = 0;
    std::vector<Place> waiting;  // in its callers, reached once it returns
    bool returns = false;
  };

  void reach(Place place) {
    Function& function = functions_[place.function];
    if (function.returns) return;
    if (place.index == ReturnPaths::way_out) {
      function.returns = true;
      pending_.insert(pending_.end(), function.waiting.begin(), function.waiting.end());
      return;
    }
    if (std::exchange(reached_[function.first_place + place.index], 1) != 0) return;
    const auto& steps = questions_[place.function].paths->steps;
    for (const auto& step : std::ranges::equal_range(steps, place.index, {}, &ReturnPaths::Step::from)) {
      const Place next{place.function, step.to};
      const auto callee = step.callee.value == 0 ? index_.end() : index_.find(step.callee.value);
      if (callee != index_.end()) {
        (functions_[callee->second].returns ? pending_ : functions_[callee->second].waiting).push_back(next);
      } else if (step.callee.value == 0 || knowledge_.returns(step.callee) != Returns::never) {
        pending_.push_back(next);
      }
    }
  }

  const Knowledge& knowledge_;
  std::span<const ReturnQuestion> questions_;
  std::vector<Function> functions_;
  std::vector<uint8_t> reached_;
  boost::unordered_flat_map<uint64_t, uint32_t> index_;
  std::vector<Place> pending_;
};

}  // namespace

ReturnPaths return_paths_of(const Graph& graph, std::span<const Address> callees) {
  const auto& nodes = graph.nodes();
  if (nodes.empty() || returns_without_calls(graph, callees)) return {.steps = {{}}};

  ReturnPaths paths;
  std::vector<uint32_t> places(graph.reachable_count());
  for (NodeId id = 1; id < places.size(); ++id) {
    if (nodes[id].is_leader || nodes[id - 1].instruction.control == Control::call) ++paths.place_count;
    places[id] = paths.place_count - 1;
  }
  for (NodeId id = 0; id < places.size(); ++id) {
    if (leaves(graph, id)) paths.steps.push_back({places[id], ReturnPaths::way_out, callees[id]});
    graph.for_each_successor(id, [&](NodeId to) {
      const bool is_after_call = nodes[id].instruction.control == Control::call &&
                                 nodes[id].instruction.predicate == 0 && to == nodes[id].next;
      if (to < places.size() && places[to] != places[id]) {
        paths.steps.push_back({places[id], places[to], is_after_call ? callees[id] : Address{}});
      }
    });
  }
  return paths;
}

std::vector<Address> never_returning(const Knowledge& knowledge, std::span<const ReturnQuestion> questions) {
  return Solver(knowledge, questions).solve();
}

}  // namespace rea::native
