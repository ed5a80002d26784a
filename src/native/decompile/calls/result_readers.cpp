// Looks at the few instructions after each call to a function, for the registers that they read.

#include <boost/container/small_vector.hpp>

#include <algorithm>

#include "native/decompile/calls/results.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

constexpr size_t most_callers = 24;
constexpr size_t most_instructions_after = 48;
constexpr int deepest_caller = 3;

// What one instruction does to the registers, and where it leads.
struct Step {
  Registers read, written;  // a write to part of a register is no reading of the rest
  std::optional<Address> target;
  std::optional<Callee> callee;  // if it may go to another function
  LiftState next_state;
  size_t length = 0;  // zero if the bytes are no instruction
  Op last = Op::constant;
  bool may_be_skipped = false;
};

void note_registers(const ir::Code& code, Step& step) {
  boost::container::small_vector<bool, 64> is_used(code.nodes().size());
  for (auto number = static_cast<ir::Value>(is_used.size()); number-- != 0;) {
    const ir::Node& node = code[number];
    if (!is_used[number] && ir::info(node.op).effect < ir::Effect::writes) continue;
    for (const ir::Value operand : code.operands(node).subspan(node.op == Op::insert ? 1 : 0)) is_used[operand] = true;
    if (node.op == Op::get) step.read.set(node.immediate);
    if (node.op == Op::set) step.written.set(node.immediate);
  }
}

Step lift_step(const Subject& subject, Address address, LiftState state, ir::Code& code) {
  Step step{.next_state = state};
  code.truncate(0);
  step.length = subject.lifter.lift(subject.image.bytes_at(address), address, code, step.next_state);
  if (code.nodes().empty()) return step;
  note_registers(code, step);
  const ir::Node& last = code.nodes().back();
  step.last = last.op;
  step.may_be_skipped = subject.abi.builds_addresses && last.op != Op::branch &&
                        std::ranges::count(code.nodes(), Op::branch, &ir::Node::op) != 0;
  if (last.op != Op::jump && last.op != Op::branch && last.op != Op::call) return step;
  step.target = direct_destination(code, last);
  if (last.op == Op::call || !step.target || subject.index.function_at(*step.target) != nullptr)
    step.callee = callee_of(subject, code, last, address);
  return step;
}

}  // namespace

Results::Sequel Results::read_after(const CodeIndex::Edge& call, Registers pending) const {
  Reading reading;
  const Abi& abi = subject_.abi;
  FunctionRow caller = subject_.index.source_of(call);
  ir::Code code;
  const std::vector<Location> arguments = abi.arguments();
  const auto stops = [&](Address address) {
    const auto flows = std::ranges::equal_range(subject_.index.flows(*caller), address, {}, &Flow::from);
    return std::ranges::count(flows, FlowKind::no_return, &Flow::kind) != 0;
  };
  const Step first = lift_step(subject_, call.from, {caller->is_thumb}, code);
  const LiftState settled = first.next_state;
  std::vector<std::tuple<Address, Registers, LiftState>> paths{{call.from + first.length, pending, settled}};
  boost::container::small_vector<std::pair<Address, LiftState>, most_instructions_after> seen;
  Registers returned;
  while (!paths.empty()) {
    auto [address, left, state] = paths.back();
    paths.pop_back();
    if (left.none() || std::ranges::count(seen, std::pair(address, state)) != 0) continue;
    seen.emplace_back(address, state);
    const Step step = seen.size() > most_instructions_after ? Step() : lift_step(subject_, address, state, code);
    reading.is_open |= step.length == 0;
    if (step.length == 0) continue;
    const Registers if_skipped = left;
    const Registers read = step.read & left;
    left &= ~(read | step.written);
    // Where arguments go in registers, a push is most often there to align the stack.
    const bool pads = !abi.integer_arguments.empty() && abi.pushed_by_call != 0 && step.written[abi.stack_pointer];
    reading.is_open |= pads && read.any();
    if (!pads) reading.read |= read;
    const Op last = step.last;
    if (step.callee) {
      const Callee callee = *step.callee;
      for (const Location location : arguments) {
        if (left[location] && !reading.read[location] && takes(callee, location)) reading.read.set(location);
      }
      const auto may_be_passed = [&](Location location) {
        return left[location] && abi.is_standard_argument(location);
      };
      reading.is_passed_on |= callee.function == nullptr && may_be_passed(abi.integer_results[0]) &&
                              subject_.prototype_of(callee) == nullptr;
      reading.is_open |= may_be_passed(abi.integer_results[0]) || may_be_passed(abi.float_result()) ||
                         (last == Op::jump && !step.target && left[abi.integer_results[0]]);
      if (last != Op::branch && left.any()) left &= ~outlines_.written_by(callee);
    } else if (step.target) {
      paths.emplace_back(*step.target, left, settled);
    }
    if (last == Op::ret) returned |= left;
    if (last != Op::jump && last != Op::ret && last != Op::trap && !stops(address))
      paths.emplace_back(address + step.length, left, step.next_state);
    if (step.may_be_skipped) paths.emplace_back(address + step.length, if_skipped, step.next_state.after_skip());
  }
  return {reading, returned};
}

// The code after a call is asked about for its callee, and again for each function whose result that one returns.
Results::Sequel Results::sequel_of(const CodeIndex::Edge& call, Registers pending) const {
  std::unique_lock lock(mutex_);
  for (const auto& [asked, sequel] : sequels_[call.from.value]) {
    if (asked == pending) return sequel;
  }
  lock.unlock();
  const Sequel sequel = read_after(call, pending);
  lock.lock();
  sequels_[call.from.value].emplace_back(pending, sequel);
  return sequel;
}

void Results::read_by_callers(FunctionRow function, Registers pending, int depth, Reading& reading) const {
  const size_t most = std::max<size_t>(2, most_callers >> 2 * depth);
  const auto edges = subject_.index.edges_into({function->entry, function->entry + 1}, most + 1);
  reading.is_open |= has_unknown_callers(subject_, function) || edges.size() > most;
  for (const CodeIndex::Edge& edge : edges) {
    FunctionRow caller = subject_.index.source_of(edge);
    pending &= ~reading.read;
    if (!edge.transfers_control() || caller->origin == FunctionOrigin::stub || pending.none()) continue;
    reading.callers += depth == 0 && edge.kind == ReferenceKind::call ? 1 : 0;
    const auto [found, returned] = edge.kind == ReferenceKind::jump ? Sequel{{}, pending} : sequel_of(edge, pending);
    reading.read |= found.read;
    reading.is_open |= found.is_open;
    reading.is_passed_on |= found.is_passed_on;
    if (returned.none() || caller == function) continue;
    depth < deepest_caller ? read_by_callers(caller, returned, depth + 1, reading) : void(reading.is_open = true);
  }
}

}  // namespace rea::native::decompile
