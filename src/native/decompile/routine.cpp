#include "native/decompile/routine.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "native/decompile/calls/stack_cookie.h"
#include "native/ir/builder.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

constexpr size_t longest_run = 512;

// One address is lifted for each state that it is reached in.
using Site = std::pair<uint64_t, uint32_t>;
Site site_of(Address address, LiftState state) { return {address.value, state.pending << 8 | state.known}; }

Callee referenced_callee(const Subject& subject, Address from) {
  FunctionRow caller = subject.index.function_containing(from);
  if (caller == nullptr) return {};
  const auto edges = std::ranges::equal_range(subject.index.edges(*caller), from, {}, &CodeIndex::Edge::from);
  if (std::ranges::count_if(edges, &CodeIndex::Edge::transfers_control) != 1) return {};
  const Address to = std::ranges::find_if(edges, &CodeIndex::Edge::transfers_control)->to;
  const Slot* slot = subject.linkage.slot_at(to);
  return slot != nullptr ? Callee{.import = slot->import} : subject.callee_at(to);
}

class RoutineLifter {
 public:
  RoutineLifter(const Subject& subject, FunctionRow function) : subject_(subject), function_(function) {}

  Routine lift() && {
    routine_.runs.push_back({.address = function_->entry});
    const uint32_t first = run_at(function_->entry, settled());
    routine_.runs[0].successors = {first};
    while (!pending_.empty()) {
      const uint32_t run = pending_.back();
      pending_.pop_back();
      fill(run);
    }
    return std::move(routine_);
  }

 private:
  LiftState settled() const { return {function_->is_thumb}; }

  uint32_t add_run(Run run) {
    routine_.runs.push_back(std::move(run));
    return static_cast<uint32_t>(routine_.runs.size() - 1);
  }

  // The run that starts at `address`, cut from the one that passes through it if need be.
  uint32_t run_at(Address address, LiftState state) {
    const auto [owner, is_new] = owners_.try_emplace(site_of(address, state), routine_.runs.size());
    if (is_new) return pending_.emplace_back(add_run({.address = address, .state = state}));
    const uint32_t number = owner->second;
    Run& old = routine_.runs[number];
    if (old.address == address) return number;
    const auto cut = std::ranges::find(old.pieces, address, &Piece::address);
    Run rest{address,
             {cut, old.pieces.end()},
             std::exchange(old.end, RunEnd::jump),
             std::move(old.successors),
             std::exchange(old.destination, std::nullopt)};
    old.pieces = {old.pieces.begin(), cut};
    const auto added = static_cast<uint32_t>(routine_.runs.size());
    old.successors = {added};
    for (const Piece& piece : rest.pieces) owners_[site_of(piece.address, piece.state)] = added;
    if (current_ == number) current_ = added;
    return add_run(std::move(rest));
  }

  bool is_elsewhere(Address from, Address to) const {
    if (to == function_->entry) return false;
    const auto ranges = subject_.index.ranges(*function_);
    const auto after = std::ranges::upper_bound(ranges, to, {}, &AddressRange::start);
    if (after == ranges.begin() || !after[-1].contains(to)) return subject_.index.function_at(to) != nullptr;
    const auto edges = std::ranges::equal_range(subject_.index.edges(*function_), from, {}, &CodeIndex::Edge::from);
    return std::ranges::any_of(edges,
                               [&](const auto& edge) { return edge.kind == ReferenceKind::jump && edge.to == to; });
  }

  void lead(Address from, Address to, LiftState state) {
    const uint32_t next = is_elsewhere(from, to)
                              ? add_run({.address = from, .end = RunEnd::tail_call, .destination = to})
                              : run_at(to, state);
    run().successors.push_back(next);
  }

  Run& run() { return routine_.runs[current_]; }

  std::span<const Flow> flows_at(Address address) const {
    const auto flows = std::ranges::equal_range(subject_.index.flows(*function_), address, {}, &Flow::from);
    return {flows.begin(), flows.end()};
  }

  struct Sketch {
    ir::Code code;
    size_t length = 0;
  };
  Sketch sketch(Address address) const {
    Sketch made;
    made.length = subject_.lifter.lift(subject_.image.bytes_at(address), address, made.code);
    return made;
  }

  // The register that an instruction loads from the top of the stack.
  std::optional<size_t> loaded_from_top(const Sketch& instruction) const {
    const ir::Code& code = instruction.code;
    if (instruction.length == 0 || code.nodes().empty() || !(code.nodes().back().op == Op::set)) return std::nullopt;
    const ir::Node& value = code[code.operands(code.nodes().back())[0]];
    if (value.op != Op::load) return std::nullopt;
    const ir::Node& address = code[code.operands(value)[0]];
    const bool is_top = address.op == Op::get && address.immediate == subject_.abi.stack_pointer;
    return is_top ? std::optional(code.nodes().back().immediate) : std::nullopt;
  }

  // Appends the instructions from `address` to their first jump through a register, less that jump, and gives where it
  // goes. Appends nothing unless they run straight to it.
  std::optional<ir::Value> add_straight_code(Address address) {
    constexpr int longest = 48;
    ir::Code& code = routine_.code;
    const size_t start = code.nodes().size();
    LiftState state = settled();
    for (int count = 0; count < longest; ++count) {
      const size_t first = code.nodes().size();
      const size_t length = subject_.lifter.lift(subject_.image.bytes_at(address), address, code, state);
      const auto nodes = code.nodes().subspan(first);
      const auto leaving =
          std::ranges::find(nodes, ir::Effect::leaves, [](const ir::Node& node) { return ir::info(node.op).effect; });
      address = address + length;
      if (length != 0 && leaving == nodes.end()) continue;
      if (length == 0 || (leaving->op != Op::jump && leaving->op != Op::ret)) break;
      const std::optional<Address> target = direct_destination(code, *leaving);
      const ir::Value destination = code.operands(*leaving)[0];
      code.truncate(code.nodes().size() - 1);
      if (!target) return destination;
      address = *target;
    }
    code.truncate(start);
    return std::nullopt;
  }

  // Code that is short of room leaves parts of itself to routines that follow no convention. RISC-V's save and restore
  // registers, and Thumb-1's read the table of a switch. These are copied in. Thumb-1 also uses a call as a long jump.
  void copy_in_routine(Address address, Address next, uint32_t first) {
    ir::Code& code = routine_.code;
    const ir::Node last = code.nodes().back();
    const Location link = subject_.abi.link_register.value();
    const auto flows = flows_at(address);
    const bool chooses = last.op == Op::call && std::ranges::count(flows, FlowKind::switch_case, &Flow::kind) != 0;
    const auto links_elsewhere = [&](const ir::Node& node) { return node.op == Op::set && node.immediate != link; };
    const bool saves = last.op == Op::call && subject_.abi.float_passing == FloatPassing::overflowing &&
                       std::ranges::any_of(code.nodes().subspan(first), links_elsewhere);
    if (!chooses && !saves && !(last.op == Op::jump && has_saved_by_routine_)) return;
    const FunctionRow callee = callee_of(subject_, code, last, address).function;
    const std::optional<Address> target = callee != nullptr && callee != function_ ? callee->entry
                                          : chooses                                ? direct_destination(code, last)
                                                                                   : std::nullopt;
    if (!target) return;
    const ir::Value operand = code.operands(last)[0];
    code.truncate(code.nodes().size() - 1);
    if (chooses && flows.size() == 1 && flows[0].to == *target) return void(code.append(Op::jump, 0, {&operand, 1}));
    if (chooses) {
      // As a number, it can lose its low bit.
      ir::Builder builder(code, subject_.abi.registers);
      builder.set(link, builder.constant(next.value + 1, subject_.abi.word));
    }
    const std::optional<ir::Value> destination = add_straight_code(*target);
    has_saved_by_routine_ |= saves && destination;
    if (!destination) code.append(last.op, 0, {&operand, 1});
    if (destination && !saves) code.append(chooses ? Op::jump : Op::ret, 0, {&*destination, 1});
  }

  // Some calls are no calls to a programmer: those that read the program counter, and Windows's probe of the stack
  // before it grows. Gives the length of what was replaced.
  size_t replace_idiom(Address address, size_t length, uint32_t first) {
    ir::Code& code = routine_.code;
    const Address next = address + length;
    const std::optional<Address> target = direct_destination(code, code.nodes().back());
    const Abi& abi = subject_.abi;

    if (target && abi.word == 32) {
      const Sketch start = sketch(*target);
      const std::optional<size_t> reg = loaded_from_top(start);
      const Sketch second = reg && *target != next ? sketch(*target + start.length) : Sketch();
      if (reg && (*target == next || (!second.code.nodes().empty() && second.code.nodes().back().op == Op::ret))) {
        code.truncate(first);
        ir::Builder builder(code, abi.registers);
        builder.set(*reg, builder.code_address(next.value, abi.word));
        return *target == next ? length + start.length : length;
      }
    }
    if (subject_.image.format != Format::pe || !target) return length;
    const Sketch after = sketch(next);
    const auto has = [&](Op op, Location reg) {
      return std::ranges::any_of(after.code.nodes(),
                                 [&](const ir::Node& node) { return node.op == op && node.immediate == reg; });
    };
    if (has(Op::set, abi.stack_pointer) && has(Op::get, abi.integer_results[0]) &&
        std::ranges::count(after.code.nodes(), Op::store, &ir::Node::op) == 0) {
      code.truncate(first);
    }
    return length;
  }

  // A guard of the stack is left out, as it is on other systems. True if the call that starts at `first` was one.
  bool replace_cookie_call(uint32_t first) {
    ir::Code& code = routine_.code;
    if (subject_.image.format != Format::pe || code.nodes().back().op != Op::call) return false;
    const std::optional<Address> target = direct_destination(code, code.nodes().back());
    const std::optional<int64_t> moved = target ? cookie_routine_at(subject_, *target) : std::nullopt;
    if (!moved) return false;
    code.truncate(first);
    ir::Builder builder(code, subject_.abi.registers);
    const Location stack = subject_.abi.stack_pointer;
    if (*moved != 0) builder.set(stack, builder.get(stack) + static_cast<uint64_t>(*moved));
    return true;
  }

  // False if the run ends with it.
  bool finish_instruction(Address address, const ir::Node& node) {
    const auto has_flow = [&](FlowKind kind) { return std::ranges::count(flows_at(address), kind, &Flow::kind) != 0; };
    if (node.op == Op::call || node.op == Op::system_call) {
      if (has_flow(FlowKind::no_return)) run().end = RunEnd::no_return;
      return run().end != RunEnd::no_return;
    }
    if (node.op != Op::jump) {
      run().end = node.op == Op::ret ? RunEnd::ret : RunEnd::trap;
    } else if (const auto target = direct_destination(routine_.code, node)) {
      lead(address, *target, settled());
    } else {
      run().end = has_flow(FlowKind::switch_case) ? RunEnd::table : RunEnd::tail_call;
      for (const Flow& flow : flows_at(address)) {
        if (flow.kind == FlowKind::switch_case) lead(address, flow.to, settled());
      }
    }
    return false;
  }

  void add_piece(Piece piece) {
    const bool has_slot = subject_.abi.has_delay_slots && piece.end - piece.first > 1 && leaves(piece);
    if (has_slot)
      run().pieces.push_back({piece.address, std::exchange(piece.first, piece.end - 1), piece.end - 1, piece.state});
    run().pieces.push_back(piece);
  }

  bool leaves(const Piece& piece) const {
    return piece.first != piece.end && ir::info(routine_.last_node(piece).op).effect == ir::Effect::leaves;
  }

  // Adds one instruction, and gives the address that the run goes on at.
  std::optional<Address> add_instruction(Address address, LiftState& state) {
    ir::Code& code = routine_.code;
    Piece piece{address, static_cast<uint32_t>(code.nodes().size()), 0, state};
    routine_.is_cut_short |= owners_.size() > most_instructions;
    size_t length =
        routine_.is_cut_short ? 0 : subject_.lifter.lift(subject_.image.bytes_at(address), address, code, state);
    const bool has_nodes = code.nodes().size() != piece.first && !replace_cookie_call(piece.first);
    if (has_nodes && subject_.abi.builds_addresses) copy_in_routine(address, address + length, piece.first);
    if (has_nodes && subject_.abi.pushed_by_call != 0 && code.nodes().back().op == Op::call)
      length = replace_idiom(address, length, piece.first);
    piece.end = static_cast<uint32_t>(code.nodes().size());
    const Address next = address + length;
    for (uint32_t node = piece.first; node < piece.end; ++node) {
      if (code[node].op != Op::branch) continue;
      add_piece({address, std::exchange(piece.first, node + 1), node + 1, piece.state});
      run().end = RunEnd::branch;
      const Address target = direct_destination(code, code[node]).value_or(next);
      lead(address, target, target == next ? state.after_skip() : settled());
      if (piece.first == piece.end) {
        lead(address, next, state);
        return std::nullopt;
      }
      const uint32_t rest = add_run({.address = address});
      run().successors.push_back(rest);
      current_ = rest;
    }
    add_piece(piece);
    if (length == 0) run().end = RunEnd::lost;
    if (length == 0 || (leaves(piece) && !finish_instruction(address, routine_.last_node(piece)))) return std::nullopt;
    return next;
  }

  void fill(uint32_t number) {
    current_ = number;
    LiftState state = run().state;
    for (Address address = run().address;;) {
      const std::optional<Address> next = add_instruction(address, state);
      if (!next) return;
      // A later jump into a run copies the rest of it, so none is long.
      if (run().pieces.size() >= longest_run || owners_.contains(site_of(*next, state)) || is_elsewhere(address, *next))
        return lead(address, *next, state);
      owners_[site_of(*next, state)] = current_;
      address = *next;
    }
  }

  const Subject& subject_;
  FunctionRow function_;
  Routine routine_;
  boost::unordered_flat_map<Site, uint32_t> owners_;  // the run that holds each instruction
  std::vector<uint32_t> pending_;
  uint32_t current_ = 0;
  bool has_saved_by_routine_ = false;
};

}  // namespace

Routine lift_routine(const Subject& subject, FunctionRow function) { return RoutineLifter(subject, function).lift(); }

std::optional<Address> direct_destination(const ir::Code& code, const ir::Node& node) {
  const ir::Node& target = code[code.operands(node).back()];
  return target.op == Op::address ? std::optional(Address{target.immediate}) : std::nullopt;
}

Callee callee_of(const Subject& subject, const ir::Code& code, const ir::Node& node, Address from) {
  if (const auto target = direct_destination(code, node)) return subject.callee_at(*target);
  if (subject.abi.builds_addresses) return referenced_callee(subject, from);
  const ir::Node& target = code[code.operands(node).back()];
  if (target.op != Op::load) return {};
  const ir::Node& place = code[code.operands(target)[0]];
  const Slot* slot =
      place.op == Op::address || place.op == Op::constant ? subject.linkage.slot_at({place.immediate}) : nullptr;
  if (slot == nullptr) return {};
  return slot->definition ? subject.callee_at(*slot->definition) : Callee{.import = slot->import};
}

}  // namespace rea::native::decompile
