// Looks at the few instructions after each call to a function, for the registers that they read.

#include <algorithm>

#include "native/decompile/calls/results.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

constexpr size_t most_callers = 24;
constexpr size_t most_instructions_after = 48;
constexpr int deepest_caller = 3;

}  // namespace

// Gives the registers that reach a return of the caller untouched.
Registers Results::read_after(const CodeIndex::Edge& call, Registers pending, Reading& reading) const {
  const Abi& abi = subject_.abi;
  FunctionRow caller = subject_.index.source_of(call);
  ir::Code code;
  const std::vector<Location> arguments = abi.arguments();
  const auto stops = [&](Address address) {
    const auto flows = std::ranges::equal_range(subject_.index.flows(*caller), address, {}, &Flow::from);
    return std::ranges::count(flows, FlowKind::no_return, &Flow::kind) != 0;
  };
  const Step first = steps_.at(call.from, {caller->is_thumb}, code);
  const LiftState settled = first.next_state;
  std::vector<std::tuple<Address, Registers, LiftState>> paths{{call.from + first.length, pending, settled}};
  boost::container::small_vector<std::pair<Address, LiftState>, most_instructions_after> seen;
  Registers returned;
  while (!paths.empty()) {
    auto [address, left, state] = paths.back();
    paths.pop_back();
    if (left.none() || std::ranges::count(seen, std::pair(address, state)) != 0) continue;
    seen.emplace_back(address, state);
    const Step step = seen.size() > most_instructions_after ? Step() : steps_.at(address, state, code);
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
  return returned;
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
    const Registers returned = edge.kind == ReferenceKind::jump ? pending : read_after(edge, pending, reading);
    if (returned.none() || caller == function) continue;
    depth < deepest_caller ? read_by_callers(caller, returned, depth + 1, reading) : void(reading.is_open = true);
  }
}

}  // namespace rea::native::decompile
