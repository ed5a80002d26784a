#include "native/discover/shape.h"

#include <algorithm>

namespace rea::native {
namespace {

bool is_garbage(const Knowledge& knowledge, const Node& node) {
  const Instruction& instruction = node.instruction;
  const bool calls_directly = instruction.control == Control::call && !instruction.is_indirect;
  // A call to a weak symbol that nothing defined goes to zero.
  const bool calls_nowhere =
      calls_directly && instruction.target.value != 0 && !knowledge.image.is_executable(instruction.target);
  return node.exit == Exit::undecodable || instruction.is_unusual || calls_nowhere;
}

// Every convention wants the stack aligned or the return address saved before a call, except one that probes the stack.
bool calls_with_no_frame(const Node& node) {
  const Instruction& instruction = node.instruction;
  return instruction.control == Control::call && instruction.operation != Operation::anchor && node.stack.depth == 0 &&
         (!instruction.is_indirect || node.exit == Exit::no_return);
}

// A lazily bound stub goes on to push what the loader needs, and jumps to it.
bool is_lazy_binding(std::span<const Node> nodes) {
  const Node& last = nodes.back();
  return nodes.size() <= 6 && last.instruction.control == Control::jump && last.instruction.is_indirect &&
         !last.stack.allows_tail_call();
}

// The registers that a function may not yet overwrite, and those that it may not yet use.
struct Obligations {
  RegisterSet unsaved;
  RegisterSet undefined;

  bool are_broken_by(const Instruction& instruction) {
    const bool saves = instruction.operation == Operation::push || instruction.operation == Operation::store;
    const RegisterSet addressing = only(instruction.sum.base) | only(instruction.sum.index);
    if (((saves ? addressing : instruction.reads) & undefined) != 0) return true;
    if (saves) unsaved &= ~instruction.reads;
    undefined &= ~instruction.writes;
    return (instruction.writes & unsaved) != 0;
  }
};

// Follows the path that takes no branch.
bool breaks_convention(const Graph& graph, std::span<const Node> nodes) {
  const Convention& convention = graph.convention();
  const bool returns =
      std::ranges::any_of(nodes, [](const Node& n) { return n.instruction.control == Control::return_; });
  // Such code has shown that it needs no frame but its own, so it may save registers as it likes.
  const bool stands_alone = returns && std::ranges::none_of(nodes, calls_with_no_frame);
  Obligations obligations{stands_alone ? 0 : convention.preserved,
                          convention.undefined_at_entry & ~(stands_alone ? convention.preserved : 0)};
  NodeId id = 0;
  for (size_t steps = 0; id < nodes.size() && steps < 64; ++steps) {
    const Node& node = nodes[id];
    const Instruction& instruction = node.instruction;
    if (instruction.delay_slot == DelaySlot::always && obligations.are_broken_by(graph.slot_of(node)->instruction))
      return true;
    if (obligations.are_broken_by(instruction)) return true;
    // An ARM function that never returns saves only its return address.
    if (convention.builds_addresses && instruction.stack_growth > 0) obligations.unsaved = 0;
    if (calls_with_no_frame(node) && (!returns || node.exit == Exit::no_return)) return true;
    if (instruction.control == Control::call) obligations.undefined &= ~convention.clobbered_by_calls;
    id = instruction.control == Control::jump ? node.taken : node.next;
  }
  return false;
}

// A compiler may leave a function's last few instructions behind a jump. They are not aligned as a function is.
bool is_stray_return(const Graph& graph, NodeId id) {
  const auto& nodes = graph.nodes();
  if (graph.convention().builds_addresses) return nodes[id].instruction.control == Control::return_;
  if (nodes[id].instruction.address.value % graph.convention().function_alignment == 0) return false;
  for (int steps = 0; steps < 2 && nodes[id].instruction.control == Control::next && nodes[id].next != no_node;
       ++steps) {
    id = nodes[id].next;
  }
  return nodes[id].instruction.control == Control::return_;
}

// Where the return address is in a register, a return may take the frame down as well.
int32_t depth_on_leaving(const Graph& graph, const Node& node) {
  return node.stack.depth + (graph.convention().return_address_size == 0 ? node.instruction.stack_growth : 0);
}

// Counts, for each place between two instructions, the edges that tie what is before it to what is after.
class Ties {
 public:
  explicit Ties(const Graph& graph)
      : graph_(graph),
        place_(graph.nodes().size(), 0),
        is_jumped_to_(graph.nodes().size()),
        is_rung_(graph.nodes().size()) {
    const auto& nodes = graph.nodes();
    for (NodeId id = 0; id < nodes.size(); ++id) {
      if (graph.home().range.contains(nodes[id].instruction.address)) order_.push_back(id);
    }
    std::ranges::sort(order_, {}, [&](NodeId id) { return nodes[id].instruction.address; });
    for (uint32_t place = 0; place < order_.size(); ++place) place_[order_[place]] = place;
    for (NodeId id = 0; id < nodes.size(); ++id) {
      if (nodes[id].instruction.operation != Operation::sum || nodes[id].instruction.predicate == 0) continue;
      for (const NodeId rung : graph.cases(id)) is_rung_[rung] = true;
    }
    changes_.resize(order_.size() + 1);
    for (NodeId id = 0; id < nodes.size(); ++id) graph.for_each_successor(id, [&](NodeId to) { add(id, to); });
  }

  // The nodes of the home territory in address order, and how the count changes just before each.
  const std::vector<NodeId>& order() const { return order_; }
  int change_at(size_t place) const { return changes_[place]; }
  // By what may be a tail call.
  bool is_jumped_to(size_t place) const { return is_jumped_to_[order_[place]]; }

 private:
  // A node outside the home territory has the entry's place.
  void add(NodeId from, NodeId to) {
    const Node& node = graph_.nodes()[from];
    const bool may_be_tail_call = node.instruction.control != Control::branch && node.taken == to &&
                                  node.instruction.control != Control::call && node.stack.allows_tail_call() &&
                                  place_[to] > place_[from] && !is_rung_[from];
    const bool is_fall_through = node.next == to;
    if (may_be_tail_call) is_jumped_to_[to] = true;
    if (may_be_tail_call || is_fall_through) return;
    const auto [low, high] = std::minmax(place_[from], place_[to]);
    ++changes_[low + 1];
    --changes_[high + 1];
  }

  const Graph& graph_;
  std::vector<NodeId> order_;
  std::vector<uint32_t> place_;
  std::vector<bool> is_jumped_to_;
  std::vector<bool> is_rung_;  // one of the jumps that ARM has in place of a table
  std::vector<int> changes_;
};

}  // namespace

Shape shape_of(const Knowledge& knowledge, const Graph& graph) {
  const auto& nodes = graph.nodes();
  if (nodes.empty()) return Shape::garbage;
  const auto reachable = std::span(nodes).first(graph.reachable_count());
  if (std::ranges::any_of(reachable, [&](const Node& node) { return is_garbage(knowledge, node); })) {
    return Shape::garbage;
  }
  if (graph.borrows_frame()) return Shape::function;
  const bool underflows =
      std::ranges::any_of(reachable, [&](const Node& node) { return depth_on_leaving(graph, node) < 0; });
  const bool only_traps = reachable.size() <= 3 && reachable.back().instruction.control == Control::trap;
  const bool only_spins = graph.convention().builds_addresses && reachable.size() == 1 && reachable[0].taken == 0;
  const bool is_fragment =
      underflows || only_traps || only_spins || is_lazy_binding(reachable) || breaks_convention(graph, reachable);
  return is_fragment ? Shape::fragment : Shape::function;
}

// A compiler would have let one of the jumps to a block fall through instead, so a block that is reached only by
// jumps with no frame, and that has no other tie to the code before it, is another function. So is the code after a
// call if it returns with the caller's frame still on the stack.
std::optional<Address> find_next_function(const Knowledge& knowledge, const Graph& graph) {
  if (graph.home().is_listed) return std::nullopt;
  const auto& nodes = graph.nodes();
  const Ties ties(graph);
  const auto& order = ties.order();

  // The depth at the first way out at or after each place.
  std::vector<std::optional<int32_t>> exit_depths(order.size() + 1);
  for (size_t place = order.size(); place-- > 0;) {
    const Node& node = nodes[order[place]];
    const bool leaves = node.instruction.control == Control::return_ || node.exit == Exit::tail_call;
    exit_depths[place] = leaves ? depth_on_leaving(graph, node) : exit_depths[place + 1];
  }

  int open_ties = 0;
  const Node* before = nodes.data();  // the last that is not padding
  for (size_t place = 1; place < order.size(); ++place) {
    open_ties += ties.change_at(place);
    const Node& node = nodes[order[place]];
    const Instruction& instruction = node.instruction;
    if (instruction.is_padding) continue;
    const Node& previous = *std::exchange(before, &node);
    if (open_ties != 0 || knowledge.withdrawn.contains(instruction.address.value)) continue;
    if (previous.next == no_node && ties.is_jumped_to(place) && !is_stray_return(graph, order[place])) {
      return instruction.address;
    }
    if (previous.instruction.control != Control::call || previous.instruction.operation == Operation::anchor) continue;
    const bool follows_padding = previous.instruction.end() != instruction.address;
    // A real-mode callee often pops its arguments, so there only a push of the frame pointer shows a new function.
    const bool grows_frame = instruction.stack_growth > 0 && (knowledge.image.data_model.pointer_size > 2 ||
                                                              instruction.source == graph.convention().frame_pointer);
    const bool begins_anew = follows_padding || instruction.is_marker || grows_frame ||
                             knowledge.image.data_model.pointer_size == 8 || graph.convention().builds_addresses;
    const bool is_tail_called = node.stack.depth == 0 && previous.stack.depth != 0;
    const bool keeps_frame = node.stack.depth != 0 && exit_depths[place] == node.stack.depth;
    if (is_tail_called || (begins_anew && keeps_frame)) return instruction.address;
  }
  return std::nullopt;
}

}  // namespace rea::native
