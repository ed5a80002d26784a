// The graph and the values depend on each other: a jump table adds blocks, and those may change the values. Both
// are grown in turn until neither changes. What shows that the graph went too far starts the walk again.

#include "native/discover/trace.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "native/discover/jump_tables.h"
#include "native/discover/operands.h"
#include "native/discover/propagation.h"

namespace rea::native {
namespace {

constexpr int most_walks = 4;
constexpr int deepest_switch_nesting = 24;
// The most table entries read for one function; its further tables stay unresolved.
constexpr size_t table_entry_limit = 2'000'000;

Address named_by(const Instruction& instruction) {
  return {static_cast<uint64_t>(instruction.sum.is_address ? instruction.sum.displacement : instruction.immediate)};
}

class Tracer {
 public:
  Tracer(const Knowledge& knowledge, Address entry, const Hindsight& hindsight, Tracking tracking)
      : knowledge_(knowledge), graph_(knowledge, entry, hindsight), tracking_(tracking) {}

  void follow_switches() {
    for (int nesting = 0; nesting < deepest_switch_nesting; ++nesting) {
      read_nodes();
      bool has_grown = false;
      for (const auto& [jump, targets] : switches_) has_grown |= graph_.add_cases(jump, targets);
      if (!has_grown) return;
    }
    read_nodes();
  }

  // Adds to `hindsight` what shows that the walk went too far. False if nothing does.
  bool look_back(Hindsight& hindsight) const {
    const auto next_function = find_next_function(knowledge_, graph_);
    if (next_function) hindsight.next_function = next_function;
    hindsight.dead_ends.insert(hindsight.dead_ends.end(), dead_ends_.begin(), dead_ends_.end());
    const std::vector<Address> overrun = graph_.overrun_calls();
    hindsight.dead_ends.insert(hindsight.dead_ends.end(), overrun.begin(), overrun.end());
    sort_unique(hindsight.dead_ends);
    return next_function || !dead_ends_.empty() || !overrun.empty();
  }

  Trace finish() {
    if (graph_.add_leftovers()) follow_switches();
    trace_.ranges = graph_.ranges();
    trace_.data = graph_.data();
    trace_.guessed_tables = std::move(guessed_tables_);
    trace_.absorbed = graph_.absorbed();
    trace_.neighbours = graph_.neighbours();
    trace_.shape = shape_of(knowledge_, graph_);
    trace_.return_paths = return_paths_of(graph_, callees_);
    trace_.work = work();
    sort_unique(trace_.absorbed);
    sort_unique(trace_.assumed_to_return);
    sort_unique(trace_.transfers);
    settle_references();
    std::ranges::sort(trace_.flows, {}, [](const Flow& flow) { return std::tuple(flow.from, flow.kind, flow.to); });
    return std::move(trace_);
  }

  size_t work() const { return work_ + graph_.probed_count(); }

 private:
  // Drops those that proved to be only steps towards another, and those of a delay slot that is also jumped to.
  void settle_references() {
    auto& references = trace_.references;
    sort_unique(offsets_);
    sort_unique(call_loads_);
    std::erase_if(references, [&](const Reference& reference) {
      if (reference.kind != ReferenceKind::address) return false;
      if (graph_.is_literal(reference.to)) return true;
      if (reference.confidence == Confidence::inferred && std::ranges::binary_search(offsets_, reference.to))
        return true;
      if (!std::ranges::binary_search(call_loads_, reference.from)) return false;
      const Slot* slot = knowledge_.linkage.slot_at(reference.to);
      const Address callee = slot != nullptr ? slot->definition.value_or(reference.to) : reference.to;
      const auto transfer = std::ranges::lower_bound(trace_.transfers, callee, {}, &Transfer::to);
      return transfer != trace_.transfers.end() && transfer->to == callee;
    });
    const auto key = [](const Reference& r) { return std::tuple(r.from, r.kind, r.to); };
    std::ranges::sort(references, {}, key);
    if (!graph_.delay_slots().empty())
      references.erase(std::ranges::unique(references, {}, key).begin(), references.end());
  }

  // Most x86-64 functions spell out every address that they use, and call only what they were given.
  bool needs_values() const {
    if (graph_.convention().builds_addresses) return true;
    bool calls_indirectly = false;
    for (const Node& node : graph_.nodes()) {
      const Instruction& instruction = node.instruction;
      const bool is_computed = instruction.is_indirect && !instruction.sum.is_address;
      const bool loads_slot = instruction.operation == Operation::move && instruction.sum.is_address &&
                              knowledge_.linkage.slot_at(named_by(instruction)) != nullptr;
      calls_indirectly |= is_computed;
      if ((is_computed && instruction.control == Control::jump) || instruction.operation == Operation::anchor ||
          loads_slot || node.callee == Returns::if_first_argument_is_zero) {
        return true;
      }
    }
    const auto names_code = [&](const Node& node) {
      const Address named = node.instruction.operation == Operation::other ? Address{} : named_by(node.instruction);
      return named.value > largest_small_number && knowledge_.image.is_executable(named);
    };
    return tracking_ == Tracking::always || (calls_indirectly && std::ranges::any_of(graph_.nodes(), names_code));
  }

  void read_nodes() {
    trace_ = {};
    switches_.clear();
    dead_ends_.clear();
    offsets_.clear();
    call_loads_.clear();
    callees_.assign(graph_.nodes().size(), {});
    const Machine machine(knowledge_, graph_);
    if (needs_values()) {
      work_ += visit_with_values(graph_, machine, [&](NodeId id, const State& state) { read(machine, state, id); });
    } else {
      const State nothing;
      for (NodeId id = 0; id < graph_.nodes().size(); ++id) read(machine, nothing, id);
      work_ += graph_.nodes().size();
    }
  }

  void read_operands(const Machine& machine, const State& state, const Node& node) {
    const Instruction& instruction = node.instruction;
    const size_t earlier_references = trace_.references.size();
    add_operand_references(knowledge_, machine, state, node, trace_.references);
    if (instruction.access == Access::read && trace_.references.size() > earlier_references) {
      note_data(machine.sum(state, node), instruction.input_size);
    }
    if (instruction.destination != no_register && instruction.destination == graph_.convention().own_address)
      call_loads_.push_back(instruction.address);
    if (const auto offset = machine.offset_in(state, node)) offsets_.push_back(*offset);
  }

  // Three in four go on to the next, and touch only registers or memory that nothing is known of.
  bool is_plain(const Node& node, const State& state) const {
    const Instruction& instruction = node.instruction;
    const Sum& sum = instruction.sum;
    const auto is_small = [&](int64_t number) { return static_cast<uint64_t>(number) < lowest_likely_address; };
    const bool holds_no_address =
        instruction.length <= 4 || (is_small(sum.displacement) && is_small(instruction.immediate));
    return spells_addresses_out_ && instruction.control == Control::next && node.exit == Exit::none &&
           holds_no_address && !sum.is_address && !state.knows_any(only(sum.base) | only(sum.index));
  }

  void read(const Machine& machine, const State& state, NodeId id) {
    const Node& node = graph_.nodes()[id];
    const Instruction& instruction = node.instruction;
    if (is_plain(node, state)) return;
    if (const Node* slot = graph_.slot_of(node)) read_operands(machine, state, *slot);
    const size_t earlier_references = trace_.references.size();
    read_operands(machine, state, node);

    if (instruction.is_indirect) {
      const Value destination = machine.destination(state, node);
      if (read_indirect(destination, id)) trace_.references.resize(earlier_references);
      if (callees_[id].value != 0)
        add_transfer(id, callees_[id], callees_[id].value != destination.offset && destination.is_constant());
    } else if ((instruction.control == Control::call && !calls_own_thunk(instruction)) ||
               node.exit == Exit::tail_call) {
      add_transfer(id, instruction.target, graph_.is_thumb() != instruction.changes_set);
    }
    if (callees_[id].value != 0) read_argument(machine.first_argument(state, node), id);

    // A call that serves as a jump still links.
    if (graph_.is_thumb() && instruction.control == Control::jump && instruction.writes != 0 &&
        instruction.target.value != 0) {
      if (instruction.is_indirect) trace_.transfers.push_back({instruction.target, Transfer::Kind::call, true});
      if (node.taken != no_node) add_flow(node, FlowKind::switch_case, instruction.target);
    }
    if (node.exit == Exit::falls_out) add_transfer(id, instruction.end(), graph_.is_thumb());
    if (node.exit == Exit::no_return) add_flow(node, FlowKind::no_return);
    if (node.exit == Exit::undecodable) add_flow(node, FlowKind::undecodable);
    if (instruction.control == Control::call && node.taken != no_node) {
      add_flow(node, FlowKind::landing_pad, address_of(node.taken));
    }
  }

  // Assembly may keep the routine that reads the program counter inside the function that uses it.
  bool calls_own_thunk(const Instruction& call) const {
    return call.operation == Operation::anchor && graph_.home().is_listed && graph_.home().range.contains(call.target);
  }

  // True if the destination is one known function, which makes a reference to the slot that held it needless.
  bool read_indirect(const Value& destination, NodeId id) {
    const Node& node = graph_.nodes()[id];
    const bool is_call = node.instruction.control == Control::call;
    if (const auto given = knowledge_.given_targets.find(node.instruction.address);
        given != knowledge_.given_targets.end()) {
      add_given_targets(id, given->second);
      return false;
    }
    const Address constant = untagged(knowledge_.image, {destination.offset});
    const bool is_code = destination.is_constant() && knowledge_.image.is_executable(constant);
    const bool is_label =
        is_code && !is_call && graph_.home().range.contains(constant) && !enters_function(node, destination);
    // In an object file, the address of a slot stands for that of its import.
    const Slot* slot = destination.is_constant() && !is_code ? knowledge_.linkage.slot_at(constant) : nullptr;
    if (destination.kind == Value::Kind::import || (is_code && !is_label) ||
        (slot != nullptr && slot->import != nullptr)) {
      callees_[id] = destination.is_constant() ? constant : Address{destination.table};
      return true;
    }
    if (is_call) {
      add_flow(node, FlowKind::unresolved_call);
      return false;
    }
    if (is_label) switches_.emplace_back(id, std::vector{constant});
    if (destination.kind == Value::Kind::entry) read_table(destination, id);
    if (destination.kind == Value::Kind::variable && destination.is_anchored &&
        graph_.home().range.contains(constant)) {
      auto rungs = read_ladder(graph_, destination);
      if (rungs.empty()) graph_.add_suspect(constant);
      if (!rungs.empty()) switches_.emplace_back(id, std::move(rungs));
    }
    for (const NodeId target : graph_.cases(id)) add_flow(node, FlowKind::switch_case, address_of(target));
    if (graph_.cases(id).empty() || cut_switches_.contains(id)) add_flow(node, FlowKind::unresolved_jump);
    return false;
  }

  bool enters_function(const Node& jump, const Value& destination) const {
    const Register through = jump.instruction.source;
    return (through != no_register && through == graph_.convention().own_address) || jump.instruction.is_literal ||
           (knowledge_.image.architecture == Architecture::arm && (destination.offset % 2 != 0) != graph_.is_thumb());
  }

  // A jump to where no function starts is a switch.
  void add_given_targets(NodeId id, const std::vector<Address>& targets) {
    const Node& node = graph_.nodes()[id];
    const bool is_call = node.instruction.control == Control::call;
    std::vector<Address> cases;
    for (const Address to : targets) {
      if (!is_call && graph_.home().range.contains(to) && knowledge_.start_at(to) == nullptr) {
        cases.push_back(to);
        continue;
      }
      trace_.transfers.push_back({to, Transfer::Kind::call, knowledge_.is_thumb_at(to)});
      trace_.references.push_back(
          {node.instruction.address, to, is_call ? ReferenceKind::call : ReferenceKind::jump, Confidence::inferred});
    }
    if (!cases.empty()) switches_.emplace_back(id, std::move(cases));
    for (const NodeId target : graph_.cases(id)) add_flow(node, FlowKind::switch_case, address_of(target));
  }

  void read_table(Value destination, NodeId id) {
    if (knowledge_.image.architecture == Architecture::x86_16) {
      if (destination.entry_size != 2) return;
      destination.offset += graph_.nodes()[id].instruction.target.value;  // the code segment
    }
    if (table_entries_ > table_entry_limit) return;
    JumpTable table = read_jump_table(knowledge_, graph_, graph_.nodes()[id], destination);
    const size_t entries = table.range.size() / destination.entry_size;
    table_entries_ += entries;
    work_ += entries;
    if (table.targets.empty()) return;
    if (entries == most_table_entries && !destination.is_tested) cut_switches_.insert(id);
    graph_.add_data(table.range);
    if (table.is_guessed) guessed_tables_.push_back(table.range);
    switches_.emplace_back(id, std::move(table.targets));
  }

  void read_argument(const Value& argument, NodeId id) {
    const Node& node = graph_.nodes()[id];
    if (tracking_ == Tracking::always && argument.is_constant() && knowledge_.image.is_executable({argument.offset})) {
      trace_.code_passed.push_back(untagged(knowledge_.image, {argument.offset}));
    }
    if (node.instruction.control != Control::call || node.exit == Exit::no_return || node.instruction.predicate != 0)
      return;
    const bool has_status = argument.is_constant() && truncated(argument.offset, 4) != 0;
    const Returns returns = node.instruction.is_indirect ? knowledge_.returns(callees_[id]) : node.callee;
    if (returns == Returns::never || (returns == Returns::if_first_argument_is_zero && has_status)) {
      dead_ends_.push_back(node.instruction.address);
    }
  }

  void note_data(const Value& address, unsigned size) {
    const Address start{address.offset};
    const bool is_bounded = address.is_constant() || (address.kind == Value::Kind::variable && address.is_tested);
    if (is_bounded && knowledge_.image.is_executable(start)) {
      graph_.add_data({start, start + (address.is_constant() ? size : uint64_t{address.count} << address.shift)});
    }
  }

  void add_transfer(NodeId id, Address to, bool is_thumb) {
    const Instruction& instruction = graph_.nodes()[id].instruction;
    const bool is_call = instruction.control == Control::call;
    const auto jump = instruction.control == Control::branch ? Transfer::Kind::branch : Transfer::Kind::jump;
    callees_[id] = to;
    if (is_call && graph_.nodes()[id].exit != Exit::no_return) trace_.assumed_to_return.push_back(to);
    const bool is_sure = is_call || (graph_.borrows_frame() && jump == Transfer::Kind::jump);
    trace_.transfers.push_back({to, is_sure ? Transfer::Kind::call : jump, is_thumb});
    trace_.references.push_back({instruction.address, to, is_call ? ReferenceKind::call : ReferenceKind::jump});
  }

  void add_flow(const Node& node, FlowKind kind, Address to = {}) {
    trace_.flows.push_back({node.instruction.address, to, kind});
  }

  Address address_of(NodeId id) const { return graph_.nodes()[id].instruction.address; }

  const Knowledge& knowledge_;
  Graph graph_;
  Tracking tracking_;
  const bool spells_addresses_out_ =
      knowledge_.image.architecture == Architecture::x86_64 || knowledge_.image.architecture == Architecture::x86;
  Trace trace_;
  std::vector<std::pair<NodeId, std::vector<Address>>> switches_;
  std::set<NodeId> cut_switches_;  // whose tables may go on past what was read
  std::vector<AddressRange> guessed_tables_;
  std::vector<Address> dead_ends_;
  std::vector<Address> callees_;
  std::vector<Address> offsets_;     // numbers that look like addresses, but are added to one
  std::vector<Address> call_loads_;  // instructions that set the register through which calls go
  size_t table_entries_ = 0;
  size_t work_ = 0;
};

Trace trace_stub(const Knowledge& knowledge, const Stub& stub) {
  const Slot& slot = *knowledge.linkage.slot_at(stub.slot);
  Trace trace{.ranges = {stub.range}, .shape = Shape::function, .work = 1};
  const Address callee = slot.definition ? untagged(knowledge.image, *slot.definition) : stub.slot;
  trace.return_paths.steps.push_back({.callee = callee});
  if (slot.definition) trace.transfers.push_back({callee, Transfer::Kind::call, callee != *slot.definition});
  if (!slot.is_known()) trace.flows.push_back({stub.jump, {}, FlowKind::unresolved_jump});
  return trace;
}

}  // namespace

Trace trace_function(const Knowledge& knowledge, Address entry, Tracking tracking) {
  const Start* start = knowledge.start_at(entry);
  if (start != nullptr && start->stub) return trace_stub(knowledge, *start->stub);
  Hindsight hindsight;
  size_t earlier_work = 0;
  for (int walk = 1;; ++walk) {
    Tracer tracer(knowledge, entry, hindsight, tracking);
    tracer.follow_switches();
    if (walk < most_walks && tracer.look_back(hindsight)) {
      earlier_work += tracer.work();
      continue;
    }
    Trace trace = tracer.finish();
    trace.next_function = hindsight.next_function;
    trace.work += earlier_work;
    return trace;
  }
}

}  // namespace rea::native
