// The hard question at each jump is whether it leaves the function. A tail call needs the stack as it was at the
// entry, so a jump with a frame still set up stays inside, however far it goes: that is how cold parts are found
// without tables. A jump with no frame leaves if its target is a start, or lies beyond one.

#include "native/discover/graph.h"

#include <algorithm>

#include "base/lists.h"
#include "native/arch/arm.h"
#include "native/discover/thumb_calls.h"

namespace rea::native {
namespace {

// Unreached code between a function's blocks is its own up to this size, where no table or switch vouches for more.
constexpr uint64_t largest_unexplained_hole = 64;

Stack after(Stack stack, const Instruction& instruction, const Convention& convention) {
  const Register sp = convention.stack_pointer;
  const Register fp = convention.frame_pointer;
  if (instruction.control == Control::call) stack.is_released = false;
  if (instruction.stack_growth == 0 && (instruction.writes & (only(sp) | only(fp))) == 0) return stack;

  const bool copies = instruction.operation == Operation::move && instruction.source != no_register;
  const bool offsets = instruction.operation == Operation::sum && instruction.sum.index == no_register;
  const Register base = copies ? instruction.source : (offsets ? instruction.sum.base : no_register);
  const int64_t offset = offsets ? instruction.sum.displacement : 0;
  std::optional<int64_t> result;
  if (base == sp) result = stack.depth - offset;
  if (base == fp && stack.frame != Stack::no_frame) result = stack.frame - offset;
  if (result && std::abs(*result) > INT32_MAX / 4) result.reset();

  int64_t depth = int64_t{stack.depth} + instruction.stack_growth;
  if (instruction.writes & only(sp)) depth = result.value_or(depth + Stack::unknown_gap);
  if (instruction.writes & only(fp)) {
    stack.frame = result && instruction.destination == fp ? static_cast<int32_t>(*result) : Stack::no_frame;
  }
  if (depth > stack.depth) stack.is_released = false;
  if (depth < stack.depth && (instruction.writes & convention.preserved) != 0)
    stack.is_released = !convention.builds_addresses || !stack.is_exact();
  // A frame too large for an immediate is set up and taken down through a register.
  if (convention.builds_addresses && !stack.is_exact() && instruction.destination == sp &&
      instruction.sum.index != no_register)
    stack.is_released = true;
  stack.depth = static_cast<int32_t>(std::clamp<int64_t>(depth, INT32_MIN / 4, INT32_MAX / 4));
  return stack;
}

}  // namespace

Graph::Graph(const Knowledge& knowledge, Address entry, const Hindsight& hindsight)
    : knowledge_(knowledge),
      hindsight_(hindsight),
      entry_(entry),
      is_thumb_(knowledge.is_thumb_at(entry)),
      decoder_(is_thumb_ ? thumb_decoder() : knowledge.decoder),
      home_(knowledge.territory_of(entry)) {
  if (home_.bytes.empty()) return;
  home_.bytes = home_.bytes.subspan(entry - home_.range.start);
  home_.range = {entry, hindsight.next_function.value_or(home_.range.end)};
  if (home_.is_listed) listed_parts_.push_back(home_.range);
  const size_t likely_count = std::min<size_t>(home_.range.size() / 3, home_.is_listed ? 20'000 : 200);
  nodes_.reserve(likely_count);
  node_at_.expect(entry, 3 * (likely_count + 1));
  pending_.push_back({no_node, entry, {}});
  drain();
}

std::span<const NodeId> Graph::cases(NodeId jump) const {
  const auto found = cases_.find(jump);
  return found == cases_.end() ? std::span<const NodeId>() : found->second;
}

RangeSet Graph::ranges() const {
  RangeSet all = merged(runs_);
  if (literals_.empty()) return all;
  std::vector<AddressRange> words;
  for (const uint64_t word : literals_) words.push_back({{word}, {word + 4}});
  words = merged(std::move(words));
  RangeSet code;
  for (const AddressRange& run : all) std::ranges::copy(uncovered(run, words), std::back_inserter(code));
  return code;
}

std::vector<Address> Graph::overrun_calls() const {
  std::vector<Address> calls;
  if (!convention().builds_addresses) return calls;
  for (const Node& node : nodes_) {
    const Instruction& call = node.instruction;
    if (call.control == Control::call && call.predicate == 0 && call.operation != Operation::anchor && is_overrun(node))
      calls.push_back(call.address);
  }
  return calls;
}

// Only a function that has just been entered has a use for its return address, or adds to its own. A caller may
// still save or copy that register, which a compiler keeps alive across a call of a leaf.
bool Graph::is_overrun(const Node& call) const {
  constexpr int farthest_use = 24;
  RegisterSet stale = call.instruction.writes | only(convention().own_address);
  bool follows_directly = true;
  NodeId id = call.next;
  for (int steps = 0; steps < farthest_use && id != no_node; ++steps, id = nodes_[id].next) {
    const Instruction& instruction = nodes_[id].instruction;
    if (follows_directly && literals_.contains(instruction.address.value)) return true;
    follows_directly &= instruction.is_padding;
    if (instruction.control == Control::call) return false;
    for (const Node* part : {&nodes_[id], slot_of(nodes_[id])}) {
      if (part == nullptr) continue;
      const bool adds = part->instruction.operation == Operation::sum || part->instruction.operation == Operation::add;
      if ((part->instruction.reads & stale & (adds ? stale : call.instruction.writes)) != 0) return true;
      stale &= ~part->instruction.writes;
    }
  }
  return false;
}

bool Graph::splits_an_instruction(Address address) const {
  if (node_at_.find(address) != no_node) return false;
  for (uint64_t back = 1; back < 15; ++back) {
    if (const NodeId id = node_at_.find({address.value - back}); id != no_node)
      return nodes_[id].instruction.length > back;
  }
  return false;
}

bool Graph::add_cases(NodeId jump, std::span<const Address> targets) {
  const size_t known = cases(jump).size();
  for (const Address target : targets) pending_.push_back({jump, target, nodes_[jump].stack});
  drain();
  std::vector<NodeId>& all = cases_[jump];
  sort_unique(all);
  return all.size() > known;
}

void Graph::drain() {
  while (!pending_.empty()) {
    const Edge edge = pending_.back();
    pending_.pop_back();
    const NodeId known = node_at_.find(edge.to);
    const NodeId to = known != no_node ? known : walk_run(edge.to, edge.stack);
    if (to != no_node) nodes_[to].is_leader = true;
    if (edge.from == no_node) continue;
    Node& from = nodes_[edge.from];
    if (to == no_node) {
      from.exit = Exit::undecodable;
    } else if (from.instruction.is_indirect && from.instruction.control == Control::jump) {
      cases_[edge.from].push_back(to);
    } else {
      from.taken = to;
    }
  }
}

Territory Graph::enter(Address address) {
  if (home_.range.contains(address)) return home_;
  Territory territory = knowledge_.territory_of(address);
  const Start* start = territory.bytes.empty() ? nullptr : knowledge_.start_at(territory.range.start);
  const bool is_part = start != nullptr && (start->standing == Standing::fragment || territory.range.start == address);
  if (is_part && (absorbed_.empty() || absorbed_.back() != territory.range.start)) {
    absorbed_.push_back(territory.range.start);
    if (territory.is_listed) listed_parts_.push_back(territory.range);
  }
  territory.is_listed = territory.is_listed && is_part;
  return territory;
}

bool Graph::decode(const Territory& territory, Address address, NodeId previous, Node& node) {
  Instruction& instruction = node.instruction;
  if (territory.bytes.empty() || (!literals_.empty() && literals_.contains(address.value))) return false;
  const Bytes bytes = territory.bytes.subspan(address - territory.range.start);
  if (!decoder_.decode(bytes, address, instruction)) return false;
  if (previous != no_node) decoder_.continue_from(nodes_[previous].instruction, instruction);
  if (is_thumb_ && instruction.control == Control::call && node.stack.depth > 0 && probed_count_ < instruction_limit)
    probed_count_ += recognise_thumb_jump(knowledge_, home_.range, instruction);
  if (instruction.is_literal) {
    const Address literal{truncated(instruction.sum.displacement, 4)};
    for (uint64_t offset = 0; offset < instruction.input_size; offset += 4) literals_.insert(literal.value + offset);
    data_.push_back({literal, literal + std::max<uint64_t>(instruction.input_size, 4)});
  }
  // The halfword after `bx pc` only aligns what follows.
  if (instruction.changes_set && instruction.length == 2) data_.push_back({instruction.end(), instruction.target});
  if (instruction.delay_slot == DelaySlot::none) return true;
  Node slot;
  if (!decoder_.decode(bytes.subspan(instruction.length), instruction.end(), slot.instruction) ||
      slot.instruction.delay_slot != DelaySlot::none) {
    return false;
  }
  instruction.length += slot.instruction.length;
  instruction.is_unusual |= slot.instruction.is_unusual;
  node.slot = static_cast<NodeId>(slots_.size());
  slots_.push_back(slot);
  return true;
}

// Gives the node its stack, and returns that of the instruction after it.
Stack Graph::advance(Node& node, Stack stack, Predicated& predicated) {
  const Instruction& instruction = node.instruction;
  node.stack = instruction.predicate != 0 && instruction.predicate == predicated.predicate ? predicated.stack : stack;
  if (node.slot != no_node) {
    slots_[node.slot].stack = stack;
    node.stack = after(stack, slots_[node.slot].instruction, convention());
  }
  const Stack changed = after(node.stack, instruction, convention());
  if (instruction.predicate != 0 && changed != node.stack) predicated = {instruction.predicate, changed};
  if (instruction.predicate == 0 && (instruction.writes & only(flags_register)) != 0) predicated = {};
  return instruction.predicate != 0 || instruction.delay_slot == DelaySlot::if_taken ? stack : changed;
}

// Decodes onwards from an address that has no node yet, until control cannot fall through.
NodeId Graph::walk_run(Address address, Stack stack) {
  const auto first = static_cast<NodeId>(nodes_.size());
  NodeId previous = no_node;
  NodeId last_call = no_node;  // while only padding has followed it
  Territory territory = enter(address);
  Predicated predicated;
  for (bool falls_through = true; falls_through;) {
    if (previous != no_node && address >= territory.range.end) {
      if (stops_at_boundary(address, previous, last_call)) break;
      territory = enter(address);
    }
    const auto id = static_cast<NodeId>(nodes_.size());
    const NodeId known = node_at_.find(address);
    if (previous != no_node) nodes_[previous].next = known != no_node ? known : id;
    if (known != no_node) {
      nodes_[known].is_leader = true;
      break;
    }
    if (!home_.range.contains(address)) ++stray_count_;
    Node& node = nodes_.emplace_back();
    node.stack = stack;
    if (id >= instruction_limit || has_strayed_too_far() || !decode(territory, address, previous, node)) {
      nodes_.pop_back();
      if (previous != no_node) nodes_[previous].next = no_node;
      if (previous != no_node) nodes_[previous].exit = Exit::undecodable;
      if (last_call != no_node && id < instruction_limit) end_run_after_call(last_call);
      break;
    }
    node_at_.set(address, id);
    const Instruction& instruction = node.instruction;
    if (last_call != no_node && instruction.is_padding && instruction.control == Control::trap) {
      end_run_after_call(last_call);
      break;
    }
    stack = advance(node, stack, predicated);
    falls_through = instruction.control == Control::next || follow_control(id, territory);
    if (!instruction.is_padding)
      last_call = instruction.control == Control::call && instruction.predicate == 0 ? id : no_node;
    previous = id;
    address = instruction.end();
  }
  if (nodes_.size() == first) return no_node;
  runs_.push_back({nodes_[first].instruction.address, nodes_.back().instruction.end()});
  return first;
}

bool Graph::stops_at_boundary(Address address, NodeId previous, NodeId last_call) {
  const Start* start = knowledge_.start_at(address);
  if (start != nullptr) neighbours_.push_back(address);
  if (last_call != no_node) {
    end_run_after_call(last_call);
    return true;
  }
  const bool is_function = start != nullptr && start->standing <= Standing::listed && address != entry_;
  if (is_function) nodes_[previous].exit = Exit::falls_out;
  return is_function;
}

// Nothing but padding follows the call, so the compiler knew that it does not return.
void Graph::end_run_after_call(NodeId call) {
  for (; nodes_.size() > call + 1; nodes_.pop_back()) node_at_.set(nodes_.back().instruction.address, no_node);
  nodes_[call].next = no_node;
  nodes_[call].exit = Exit::no_return;
}

// Queues the node's other successors, and says whether control falls through it.
bool Graph::follow_control(NodeId id, const Territory& territory) {
  Node& node = nodes_[id];
  Instruction& instruction = node.instruction;
  if (instruction.control == Control::call) {
    borrows_frame_ |= instruction.operation == Operation::push && convention().builds_addresses;
    if (convention().reads_pc_by_call) recognise_pc_thunk(instruction);
    if (const auto pad = knowledge_.landing_pad_of(instruction)) pending_.push_back({id, *pad, node.stack});
    const bool is_through_slot = instruction.is_indirect && instruction.sum.is_address;
    const Address callee =
        is_through_slot ? Address{static_cast<uint64_t>(instruction.sum.displacement)} : instruction.target;
    const bool is_known = !instruction.is_indirect || is_through_slot;
    if (instruction.predicate != 0) return true;
    if (is_known) node.callee = knowledge_.returns(callee);
    if (node.callee == Returns::never || std::ranges::binary_search(hindsight_.dead_ends, instruction.address)) {
      node.exit = Exit::no_return;
    }
    return node.exit == Exit::none;
  }
  const bool has_target = instruction.control == Control::jump || instruction.control == Control::branch;
  if (has_target && !instruction.is_indirect) {
    if (is_tail_call(node, territory)) {
      node.exit = Exit::tail_call;
    } else {
      pending_.push_back({id, instruction.target, node.stack});
    }
  }
  return instruction.falls_through();
}

bool Graph::is_tail_call(const Node& node, const Territory& territory) const {
  const Address target = node.instruction.target;
  // An old PowerPC program jumps to the slot itself, where the loader writes code.
  if (node.instruction.changes_set || knowledge_.linkage.slot_at(target) != nullptr) return true;
  if (home_.range.contains(target)) return false;
  const bool is_jump = node.instruction.control == Control::jump;
  const bool is_possible = is_jump ? node.stack.allows_tail_call() : node.stack.depth == 0;
  if (const Start* start = knowledge_.start_at(target)) {
    return start->standing == Standing::certain || (start->standing == Standing::listed && is_jump) ||
           (start->standing != Standing::fragment && is_possible);
  }
  if (!is_possible || territory.range.contains(target) || knowledge_.withdrawn.contains(target.value)) return false;
  const Territory other = knowledge_.territory_of(target);
  return !other.bytes.empty() && !other.is_listed;
}

// 32-bit position-independent code calls a function that only loads its return address into a register.
void Graph::recognise_pc_thunk(Instruction& call) const {
  const auto load = call.is_indirect ? std::nullopt : knowledge_.instruction_at(call.target);
  if (!load || load->operation != Operation::move || load->access != Access::read || load->stack_growth != 0 ||
      load->sum.base != convention().stack_pointer || load->sum.displacement != 0) {
    return;
  }
  const auto back = knowledge_.instruction_at(load->end());
  if (!back || back->control != Control::return_) return;
  call.operation = Operation::anchor;
  call.destination = load->destination;
  call.writes = load->writes;
  call.immediate = static_cast<int64_t>(call.end().value);
}

bool Graph::add_leftovers() {
  if (nodes_.empty()) return false;
  bool has_open_switch = false;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const Node& node = nodes_[id];
    has_open_switch |= node.instruction.is_indirect && node.instruction.control == Control::jump &&
                       !node.stack.allows_tail_call() && cases(id).empty();
  }
  first_leftover_ = static_cast<NodeId>(nodes_.size());
  if (const Start* start = knowledge_.start_at(entry_)) {
    for (const Address fragment : start->fragments) pending_.push_back({no_node, fragment, {Stack::unknown_gap}});
    drain();
  }
  for (const Address suspect : suspects_) pending_.push_back({no_node, suspect, {Stack::unknown_gap}});
  drain();
  std::vector<AddressRange> taken = runs_;
  taken.insert(taken.end(), data_.begin(), data_.end());
  taken = merged(std::move(taken));
  for (const AddressRange& part : merged(listed_parts_)) {
    // Any number of functions may lead into one fragment, so its size must not set their cost.
    const bool is_affordable = part.size() <= 4 * (stray_instruction_limit + home_.range.size());
    for (const AddressRange& hole : is_affordable ? uncovered(part, taken) : RangeSet()) fill(hole, true);
  }
  if (!home_.is_listed) {
    for (const AddressRange& hole : uncovered(home_.range, taken)) {
      const bool is_inside = hole.end < home_.range.end;
      if (is_inside) fill(hole, has_open_switch || hole.size() <= largest_unexplained_hole);
    }
  }
  return nodes_.size() > first_leftover_;
}

// Takes a hole only if all of it reads as ordinary instructions.
void Graph::fill(AddressRange hole, bool may_hold_code) {
  for (const AddressRange& piece : uncovered(hole, knowledge_.data_in_code)) {
    const Bytes bytes = knowledge_.image.bytes_at(piece.start);
    std::vector<Address> code;
    boost::unordered_flat_set<uint64_t> pool;
    Instruction instruction{.address = piece.start};
    while (instruction.end() < piece.end) {
      const Address at = instruction.end();
      const bool is_delay_slot = instruction.delay_slot != DelaySlot::none;
      if (pool.contains(at.value)) {
        instruction = {.address = at, .length = 4};
        continue;
      }
      if (at - piece.start >= bytes.size() || code.size() > instruction_limit ||
          !decoder_.decode(bytes.subspan(at - piece.start), at, instruction) || instruction.is_unusual ||
          (!instruction.is_padding && !may_hold_code)) {
        return;
      }
      if (instruction.is_literal) pool.insert(instruction.sum.displacement);
      if (!instruction.is_padding && !is_delay_slot) code.push_back(at);
    }
    if (instruction.end() != piece.end) return;
    runs_.push_back(piece);
    for (const Address at : code) {
      if (node_at_.find(at) == no_node) pending_.push_back({no_node, at, {Stack::unknown_gap}});
      drain();
    }
  }
}

}  // namespace rea::native
