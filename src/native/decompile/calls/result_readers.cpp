// Looks at the few instructions after each call to a function, for the registers that they read.

#include <algorithm>

#include "native/decompile/calls/results.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

constexpr size_t most_callers = 24;
constexpr size_t most_instructions_after = 48;
constexpr int deepest_caller = 3;

// Takes from `pending` what one instruction reads or writes, and gives what it reads. A write to part of a register
// is no reading of the rest.
Registers step(const ir::Code& code, Registers& pending) {
  Registers read, written;
  std::vector<bool> is_used(code.nodes().size());
  for (auto number = static_cast<ir::Value>(is_used.size()); number-- != 0;) {
    const ir::Node& node = code[number];
    if (!is_used[number] && ir::info(node.op).effect < ir::Effect::writes) continue;
    for (const ir::Value operand : code.operands(node).subspan(node.op == Op::insert ? 1 : 0)) is_used[operand] = true;
    if (node.op == Op::get) read.set(node.immediate);
    if (node.op == Op::set) written.set(node.immediate);
  }
  read &= pending;
  pending &= ~(read | written);
  return read;
}

}  // namespace

// Gives the registers that reach a return of the caller untouched.
Registers Results::read_after(const CodeIndex::Edge& call, Registers pending, Reading& reading) const {
  const Abi& abi = subject_.abi;
  FunctionRow caller = subject_.index.source_of(call);
  ir::Code code;
  const auto lift = [&](Address address, LiftState& state) {
    code.truncate(0);
    return subject_.lifter.lift(subject_.image.bytes_at(address), address, code, state);
  };
  const auto stops = [&](Address address) {
    const auto flows = std::ranges::equal_range(subject_.index.flows(*caller), address, {}, &Flow::from);
    return std::ranges::count(flows, FlowKind::no_return, &Flow::kind) != 0;
  };
  LiftState settled{caller->is_thumb};
  const Address start = call.from + lift(call.from, settled);
  std::vector<std::tuple<Address, Registers, LiftState>> paths{{start, pending, settled}};
  boost::container::small_vector<std::pair<Address, LiftState>, most_instructions_after> seen;
  Registers returned;
  while (!paths.empty()) {
    auto [address, left, state] = paths.back();
    paths.pop_back();
    if (left.none() || std::ranges::count(seen, std::pair(address, state)) != 0) continue;
    seen.emplace_back(address, state);
    const size_t length = seen.size() > most_instructions_after ? 0 : lift(address, state);
    reading.is_open |= length == 0;
    if (length == 0) continue;
    const Registers if_skipped = left;
    const Registers read = step(code, left);
    // Where arguments go in registers, a push is most often there to align the stack.
    const auto moves_stack = [&](const ir::Node& node) {
      return node.op == Op::set && node.immediate == abi.stack_pointer;
    };
    const bool pads =
        !abi.integer_arguments.empty() && abi.pushed_by_call != 0 && std::ranges::any_of(code.nodes(), moves_stack);
    reading.is_open |= pads && read.any();
    if (!pads) reading.read |= read;
    const Op last = code.nodes().empty() ? Op::constant : code.nodes().back().op;
    const bool transfers = last == Op::jump || last == Op::branch || last == Op::call;
    const std::optional<Address> target = transfers ? direct_destination(code, code.nodes().back()) : std::nullopt;
    if (last == Op::call || (transfers && (!target || subject_.index.function_at(*target) != nullptr))) {
      const Callee callee = callee_of(subject_, code, code.nodes().back(), address);
      for (const Location location : abi.arguments()) {
        if (left[location] && takes(callee, location)) reading.read.set(location);
      }
      const auto may_be_passed = [&](Location location) {
        return left[location] && abi.is_standard_argument(location);
      };
      reading.is_passed_on |= callee.function == nullptr && may_be_passed(abi.integer_results[0]) &&
                              subject_.prototype_of(callee) == nullptr;
      reading.is_open |= may_be_passed(abi.integer_results[0]) || may_be_passed(abi.float_result()) ||
                         (last == Op::jump && !target && left[abi.integer_results[0]]);
      if (last != Op::branch) left &= ~outlines_.written_by(callee);
    } else if (target) {
      paths.emplace_back(*target, left, settled);
    }
    if (last == Op::ret) returned |= left;
    if (last != Op::jump && last != Op::ret && last != Op::trap && !stops(address))
      paths.emplace_back(address + length, left, state);
    if (abi.builds_addresses && last != Op::branch && std::ranges::count(code.nodes(), Op::branch, &ir::Node::op) != 0)
      paths.emplace_back(address + length, if_skipped, state.after_skip());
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
