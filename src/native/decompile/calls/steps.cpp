#include "native/decompile/calls/steps.h"

#include <boost/container/small_vector.hpp>

#include <algorithm>

#include "native/decompile/routine.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

constexpr size_t most_kept = 50'000;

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

Step Steps::at(Address address, LiftState state, ir::Code& scratch) const {
  const std::pair<uint64_t, uint32_t> key(address.value,
                                          state.pending << 16 | state.known << 8 | (state.is_thumb ? 1 : 0));
  std::unique_lock lock(mutex_);
  if (const auto kept = kept_.find(key); kept != kept_.end()) return kept->second;
  lock.unlock();
  const Step step = lift_step(subject_, address, state, scratch);
  lock.lock();
  if (kept_.size() == most_kept) kept_.clear();
  kept_.emplace(key, step);
  return step;
}

}  // namespace rea::native::decompile
