#include "native/decompile/register_flow.h"

#include "native/decompile/ssa/renamer.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

// Liveness is solved three ways: `read` by instructions, `passed` by calls too, and `live` by returns as well.
struct State {
  Registers live, passed, read, written;
};

class Follower {
 public:
  Follower(const Subject& subject, const Outlines& outlines, const Routine& routine)
      : subject_(subject), outlines_(outlines), code_(routine.code), is_used_(code_.nodes().size()) {
    flow_.is_needed.resize(code_.nodes().size());
    flow_.purposes.resize(code_.nodes().size());
    const Abi& abi = subject.abi;
    for (const Location reg : abi.arguments()) at_call_.set(reg);
    for (const Location reg : abi.results()) at_return_.set(reg);
    for (const Location reg : abi.system_call) at_system_call_.set(reg);
    first_results_.set(abi.integer_results[0]).set(abi.float_result());
    at_call_.set(abi.stack_pointer);
    at_return_.set(abi.stack_pointer);
    if (abi.float_count) at_call_.set(*abi.float_count);
    for (auto node = static_cast<uint32_t>(is_used_.size()); node-- != 0;) {
      if (ir::info(code_[node].op).effect >= ir::Effect::writes) is_used_[node] = true;
      for (const ir::Value operand : code_.operands(code_[node]))
        is_used_[operand] = is_used_[operand] || is_used_[node];
    }
  }

  RegisterFlow follow(const ssa::Graph& graph, std::span<const Run* const> runs) && {
    std::vector<Registers> live, passed, read, written;
    for (const Run* run : runs) {
      const State state = walk(*run, {}, false);
      live.push_back(state.live | state.read);
      passed.push_back(state.passed);
      read.push_back(state.read);
      written.push_back(state.written);
    }
    flow_.live = ssa::solve_liveness(graph, std::move(live), written);
    passed = ssa::solve_liveness(graph, std::move(passed), written);
    read = ssa::solve_liveness(graph, std::move(read), written);
    // Backwards, as an instruction that branches within itself has values in more than one block.
    for (const ssa::Block* block : std::views::reverse(graph.blocks)) {
      State after;
      for (const ssa::Block* next : block->successors)
        after = {after.live | flow_.live[next->id], after.passed | passed[next->id], after.read | read[next->id]};
      walk(*runs[block->id], after, true);
    }
    return std::move(flow_);
  }

 private:
  static void overwrite(State& state, const Registers& registers) {
    state = {state.live & ~registers, state.passed & ~registers, state.read & ~registers, state.written | registers};
  }

  void pass_arguments(State& state) const {
    state.live |= at_call_;
    state.passed |= at_call_ & ~first_results_;
  }

  State walk(const Run& run, State state, bool marks) {
    if (run.end == RunEnd::ret || run.end == RunEnd::tail_call) state.live |= at_return_;
    if (run.end == RunEnd::tail_call) pass_arguments(state);
    for (const Piece& piece : std::views::reverse(run.pieces)) {
      if (marks) mark_purposes(piece, state);
      for (uint32_t number = piece.end; number-- != piece.first;) step(piece.address, number, state, marks);
    }
    return state;
  }

  void step(Address at, uint32_t number, State& state, bool marks) {
    const ir::Node& node = code_[number];
    bool is_needed = flow_.is_needed[number] || ir::info(node.op).effect >= ir::Effect::writes ||
                     (node.op == Op::load && subject_.drives_devices());
    if (node.op == Op::set) {
      is_needed = state.live[node.immediate];
      state.live.reset(node.immediate);
      state.passed.reset(node.immediate);
      state.read.reset(node.immediate);
      state.written.set(node.immediate);
    } else if (node.op == Op::get && is_used_[number]) {
      state.read.set(node.immediate);
      if (is_needed) state.live.set(node.immediate);
    } else if (node.op == Op::call) {
      overwrite(state, outlines_.written_by(callee_of(subject_, code_, node, at)));
      pass_arguments(state);
    } else if (node.op == Op::system_call) {
      state.live |= at_system_call_;
      state.read |= at_system_call_;
    }
    if (!marks || !is_needed) return;
    flow_.is_needed[number] = true;
    for (const ir::Value operand : code_.operands(node)) flow_.is_needed[operand] = true;
  }

  void mark_purposes(const Piece& piece, const State& after) {
    bool divides = false;
    for (const ir::Node& node : code_.nodes().subspan(piece.first, piece.end - piece.first)) {
      if (node.op == Op::set ? after.read[node.immediate] : ir::info(node.op).effect >= ir::Effect::writes) return;
      divides |= node.op == Op::urem_wide || node.op == Op::srem_wide;
    }
    for (uint32_t number = piece.first; number < piece.end; ++number) {
      const ir::Node& node = code_[number];
      if (node.op == Op::set && (!divides || node.immediate == subject_.abi.integer_results[0]))
        flow_.purposes[number] = after.passed[node.immediate] ? Purpose::argument : Purpose::argument_or_result;
    }
  }

  const Subject& subject_;
  const Outlines& outlines_;
  const ir::Code& code_;
  std::vector<bool> is_used_;
  Registers first_results_, at_call_, at_return_, at_system_call_;
  RegisterFlow flow_;
};

}  // namespace

RegisterFlow follow_registers(const Subject& subject, const Outlines& outlines, const Routine& routine,
                              const ssa::Graph& graph, std::span<const Run* const> runs) {
  return Follower(subject, outlines, routine).follow(graph, runs);
}

}  // namespace rea::native::decompile
