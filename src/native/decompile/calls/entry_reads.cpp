#include "native/decompile/calls/entry_reads.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

// Each holds on some path to a place.
struct State {
  Registers untouched;
  Registers meant;  // set since the last call, and not read since

  bool operator==(const State&) const = default;
};

class Walker {
 public:
  Walker(const Subject& subject, const Outlines& outlines, FunctionRow function)
      : subject_(subject),
        outlines_(outlines),
        routine_(lift_routine(subject, function)),
        code_(routine_.code),
        is_used_(code_.nodes().size()) {
    for (auto number = static_cast<ir::Value>(is_used_.size()); number-- != 0;) {
      if (ir::info(code_[number].op).effect >= ir::Effect::writes) is_used_[number] = 1;
      if (is_used_[number] == 0) continue;
      for (const ir::Value operand : code_.operands(code_[number])) is_used_[operand] = 1;
    }
  }

  Registers follow(Registers wanted) && {
    std::vector<std::optional<State>> before(routine_.runs.size());
    before[0] = State{wanted};
    for (std::vector<uint32_t> pending{0}; !pending.empty();) {
      const Run& run = routine_.runs[pending.back()];
      State after = walk(run, before[pending.back()].value());
      after.meant &= wanted;
      pending.pop_back();
      for (const uint32_t next : run.successors) {
        const State known = before[next].value_or(after);
        const State joined{known.untouched | after.untouched, known.meant | after.meant};
        if (std::exchange(before[next], joined) != joined) pending.push_back(next);
      }
    }
    return read_;
  }

 private:
  State walk(const Run& run, State state) {
    for (const Piece& piece : run.pieces) {
      Registers written;
      for (uint32_t number = piece.first; number < piece.end; ++number) {
        const ir::Node& node = code_[number];
        if (node.op == Op::system_call) read_ |= state.untouched;
        if (node.op == Op::set) {
          written.set(node.immediate);
          state.untouched.reset(node.immediate);
        } else if (node.op == Op::get && is_used_[number] != 0) {
          if (state.untouched[node.immediate]) read_.set(node.immediate);
          state.meant.reset(node.immediate);
        }
      }
      state.meant |= written;
      if (!routine_.calls(piece)) continue;
      read_ |= state.untouched & std::exchange(state.meant, {});
      if (state.untouched.any())
        state.untouched &= ~outlines_.written_by(callee_of(subject_, code_, routine_.last_node(piece), piece.address));
    }
    if (run.end == RunEnd::tail_call) read_ |= state.untouched & state.meant;
    return state;
  }

  const Subject& subject_;
  const Outlines& outlines_;
  const Routine routine_;
  const ir::Code& code_;
  std::vector<uint8_t> is_used_;
  Registers read_;
};

}  // namespace

Registers possible_entry_reads(const Subject& subject, const Outlines& outlines, FunctionRow function) {
  Registers results, arguments;
  for (const Location location : subject.abi.results()) results.set(location);
  for (const Location location : subject.abi.arguments()) arguments.set(location);
  // A draft of such code reads more: the operands of arithmetic routines, and loads that nothing uses.
  if (subject.abi.pairs_registers() || subject.drives_devices()) return results & arguments;
  return Walker(subject, outlines, function).follow(results & arguments);
}

}  // namespace rea::native::decompile
