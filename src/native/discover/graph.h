#pragma once

// The instructions of one function and the edges between them, found by following control from its entry.

#include <boost/unordered/unordered_flat_map.hpp>

#include <span>
#include <vector>

#include "native/discover/knowledge.h"
#include "native/discover/ranges.h"

namespace rea::native {

using NodeId = uint32_t;
inline constexpr NodeId no_node = UINT32_MAX;

// The most instructions in one function, and the most of them outside its own territory, to which a large
// function may add one for each of its bytes.
inline constexpr size_t instruction_limit = 1'000'000;
inline constexpr size_t stray_instruction_limit = 20'000;

// Depths count the bytes pushed since the entry.
struct Stack {
  // Added where the stack pointer changes by an unknown amount, so that later slots can still be told apart.
  static constexpr int32_t unknown_gap = 1 << 24;
  static constexpr int32_t no_frame = INT32_MIN;

  int32_t depth = 0;
  int32_t frame = no_frame;  // the depth that the frame pointer points to
  bool is_released = false;  // saved registers have just been restored

  bool operator==(const Stack&) const = default;
  bool is_exact() const { return depth < unknown_gap / 2; }
  bool allows_tail_call() const { return depth == 0 || is_released; }
};

enum class Exit : uint8_t {
  none,
  tail_call,    // to the instruction's target
  falls_out,    // into the function that starts at the instruction's end
  no_return,    // a call that does not come back
  undecodable,  // control goes on to bytes that cannot be followed
};

// An instruction with a delay slot is as long as both, and its stack is that after the slot.
struct Node {
  Instruction instruction;
  Stack stack;             // before the instruction
  NodeId next = no_node;   // by falling through
  NodeId taken = no_node;  // a direct jump's target, or a call's landing pad
  NodeId slot = no_node;   // among the graph's delay slots
  Exit exit = Exit::none;
  Returns callee = Returns::maybe;
  bool is_leader = false;  // reached by more than falling through from the node before it
};

// What an earlier walk of the same function showed.
struct Hindsight {
  std::optional<Address> next_function;
  std::vector<Address> dead_ends;  // calls that do not return, in order
};

// The node at each address. Most lie just after the entry, where an array is quicker than hashing.
class NodeIndex {
 public:
  void expect(Address start, size_t size) {
    start_ = start;
    near_.assign(size, no_node);
  }
  NodeId find(Address address) const {
    if (address - start_ < near_.size()) return near_[address - start_];
    const auto found = far_.find(address.value);
    return found == far_.end() ? no_node : found->second;
  }
  void set(Address address, NodeId id) {
    (address - start_ < near_.size() ? near_[address - start_] : far_[address.value]) = id;
  }

 private:
  Address start_;
  std::vector<NodeId> near_;
  boost::unordered_flat_map<uint64_t, NodeId> far_;
};

class Graph {
 public:
  // Has no nodes if the entry is no instruction.
  Graph(const Knowledge& knowledge, Address entry, const Hindsight& hindsight);

  // Follows more targets of an indirect jump. False if it had them all.
  bool add_cases(NodeId jump, std::span<const Address> targets);
  // Takes in the code that no known edge reaches but that lies within the function. False if there is none.
  bool add_leftovers();

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Node>& delay_slots() const { return slots_; }
  const Node* slot_of(const Node& node) const { return node.slot == no_node ? nullptr : &slots_[node.slot]; }
  bool is_thumb() const { return is_thumb_; }
  // It calls one routine to save its registers, and jumps to another to restore them.
  bool borrows_frame() const { return borrows_frame_; }
  const Convention& convention() const { return decoder_.convention(); }
  std::span<const NodeId> cases(NodeId jump) const;
  // Nodes from here on are leftovers.
  NodeId reachable_count() const { return std::min<NodeId>(first_leftover_, nodes_.size()); }
  // The instructions that it looked at in callees.
  size_t probed_count() const { return probed_count_; }
  const Territory& home() const { return home_; }
  // With the padding between its blocks, once leftovers are added.
  RangeSet ranges() const;
  // Other starts whose code it took as its own.
  const std::vector<Address>& absorbed() const { return absorbed_; }
  // Other starts that it ran up against.
  const std::vector<Address>& neighbours() const { return neighbours_; }
  bool is_literal(Address address) const { return literals_.contains(address.value); }
  bool splits_an_instruction(Address address) const;
  // The calls after which it has run on into data, or into code that needs what they overwrite.
  std::vector<Address> overrun_calls() const;
  // Code that an unresolved jump is known to lead among. It is taken with the leftovers.
  void add_suspect(Address address) { suspects_.push_back(address); }
  void add_data(AddressRange range) { data_.push_back(range); }
  RangeSet data() const { return merged(data_); }

  template <class Visit>
  void for_each_successor(NodeId id, Visit visit) const {
    const Node& node = nodes_[id];
    if (node.next != no_node) visit(node.next);
    if (node.taken != no_node) visit(node.taken);
    if (node.instruction.is_indirect) std::ranges::for_each(cases(id), visit);
  }

 private:
  struct Edge {
    NodeId from;
    Address to;
    Stack stack;
  };

  // What a run's conditional instructions have done to the stack, for those under the same condition.
  struct Predicated {
    uint8_t predicate = 0;
    Stack stack;
  };

  void drain();
  bool decode(const Territory& territory, Address address, NodeId previous, Node& node);
  Stack advance(Node& node, Stack stack, Predicated& predicated);
  NodeId walk_run(Address address, Stack stack);
  bool stops_at_boundary(Address address, NodeId previous, NodeId last_call);
  void end_run_after_call(NodeId call);
  bool follow_control(NodeId id, const Territory& territory);
  bool is_tail_call(const Node& node, const Territory& territory) const;
  void recognise_pc_thunk(Instruction& call) const;
  bool is_overrun(const Node& call) const;
  bool has_strayed_too_far() const { return stray_count_ > stray_instruction_limit + home_.range.size(); }
  Territory enter(Address address);
  void fill(AddressRange hole, bool may_hold_code);

  const Knowledge& knowledge_;
  const Hindsight& hindsight_;
  Address entry_;
  bool is_thumb_;
  const Decoder& decoder_;
  Territory home_;
  std::vector<Node> nodes_;
  std::vector<Node> slots_;
  boost::unordered_flat_set<uint64_t> literals_;  // the address of each word
  NodeIndex node_at_;
  boost::unordered_flat_map<NodeId, std::vector<NodeId>> cases_;
  std::vector<Edge> pending_;
  std::vector<AddressRange> runs_;
  std::vector<AddressRange> listed_parts_;
  std::vector<AddressRange> data_;
  std::vector<Address> suspects_;
  std::vector<Address> absorbed_;
  std::vector<Address> neighbours_;
  NodeId first_leftover_ = no_node;
  size_t stray_count_ = 0;
  size_t probed_count_ = 0;
  bool borrows_frame_ = false;
};

}  // namespace rea::native
