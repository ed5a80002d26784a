// From lifted instructions to a graph, in which registers have become values.

#include <fmt/core.h>

#include <algorithm>

#include "native/decompile/draft.h"
#include "native/decompile/frame/layout.h"
#include "native/decompile/register_flow.h"
#include "native/decompile/ssa/control.h"
#include "native/decompile/ssa/renamer.h"
#include "native/lift/mips/unaligned.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

struct Meant {
  Registers arguments, results;
};

class Translator {
 public:
  Translator(const Subject& subject, const Outlines& outlines, Draft& draft)
      : subject_(subject),
        abi_(subject.abi),
        outlines_(outlines),
        draft_(draft),
        graph_(draft.graph),
        routine_(lift_routine(subject, draft.function)),
        code_(routine_.code),
        values_(code_.nodes().size()),
        arguments_(abi_.arguments()),
        results_(abi_.results()),
        facts_(abi_.builds_addresses ? image_facts(subject, draft) : nullptr) {}

  void run() {
    add_blocks();
    flow_ = follow_registers(subject_, outlines_, routine_, graph_, runs_);
    Renamer renamer(graph_, initial_registers(),
                    [&](const Block* block, size_t reg) { return flow_.live[block->id][reg]; });
    std::vector<Meant> meant_after(graph_.blocks.size());
    for (Block* block : graph_.blocks) {
      block_ = block;
      registers_ = &renamer.enter(block);
      if (Value stack = reg(abi_.stack_pointer); stack->is(Op::phi) && stack->block == block)
        draft_.frame.stack_phis.push_back(stack);
      meant_ = {};
      for (const Block* from : block->predecessors)
        meant_ = {meant_.arguments | meant_after[from->id].arguments, meant_.results | meant_after[from->id].results};
      translate_run(*runs_[block->id]);
      meant_after[block->id] = meant_;
    }
    renamer.finish();
    if (std::ranges::count(subject_.index.flows(*draft_.function), FlowKind::landing_pad, &Flow::kind) != 0)
      draft_.limitations.insert("what it does when an exception passes through it is left out");
    if (routine_.is_cut_short)
      draft_.limitations.insert(fmt::format("only its first {} instructions were read", most_instructions));
  }

 private:
  void add_blocks() {
    for (const Run& run : routine_.runs) graph_.add_block(run.address);
    const std::vector<Block*> by_run = graph_.blocks;
    for (Block* block : by_run) {
      const Run& run = routine_.runs[block->id];
      for (const uint32_t number : run.successors) {
        Block* next = by_run[number];
        if (run.end == RunEnd::table)
          block->cases.push_back({routine_.runs[number].destination.value_or(next->address).value, next});
        if (!next->predecessors.empty() && next->predecessors.back() == block) continue;
        block->successors.push_back(next);
        next->predecessors.push_back(block);
      }
    }
    order_blocks(graph_);
    runs_.resize(graph_.blocks.size());
    for (size_t number = 0; number < by_run.size(); ++number) runs_[by_run[number]->id] = &routine_.runs[number];
  }

  std::vector<Value> initial_registers() {
    graph_.origin = draft_.function->entry;
    std::vector<Value> values;
    values.reserve(abi_.registers.size());
    for (size_t reg = 0; reg < abi_.registers.size(); ++reg)
      values.push_back(
          graph_.make(Op::entry, abi_.registers[reg].width, {}, reg == abi_.link_register ? return_address : reg));
    for (const auto& [reg, number] : abi_.fixed) values[reg] = graph_.constant(number, values[reg]->width);
    if (abi_.own_address)
      values[*abi_.own_address] = graph_.make(Op::address, abi_.word, {}, draft_.function->entry.value);
    if (abi_.global_pointer && subject_.image.got) {
      draft_.global_pointer = subject_.image.got;
      values[*abi_.global_pointer] = graph_.make(Op::address, abi_.word, {}, subject_.image.got->value);
    }
    values[abi_.stack_pointer] =
        graph_.make(Op::frame, abi_.word, {}, -(abi_.pushed_by_call + abi_.home_area) & ones(abi_.word));
    return values;
  }

  Value& reg(size_t number) { return (*registers_)[number]; }
  Value operand(const ir::Node& node, size_t place) const { return values_[code_.operands(node)[place]]; }
  Value add_effect(Op op, Width width, Operands operands, uint64_t immediate = 0) {
    return block_->effects.emplace_back(graph_.pin(block_, op, width, std::move(operands), immediate));
  }

  void translate_run(const Run& run) {
    find_allocations(run);
    graph_.origin = run.address;
    pushed_from_ = reg(abi_.stack_pointer);
    for (const Piece& piece : run.pieces) {
      graph_.origin = piece.address;
      const bool calls = routine_.calls(piece);
      Value stack = reg(abi_.stack_pointer);
      for (uint32_t number = piece.first; number < piece.end; ++number) {
        // Calls are shown with no return address.
        if (flow_.is_needed[number] && !(calls && code_[number].op == Op::store))
          values_[number] = translate_node(number);
      }
      if (abi_.word == 32 && works_on_double_word(piece)) draft_.has_double_words = true;
      if (abi_.has_delay_slots && is_unaligned_access(piece.address)) draft_.unaligned.insert(piece.address);
      const bool moves_stack = stack != reg(abi_.stack_pointer);
      if (calls) {
        reg(abi_.stack_pointer) = stack;
        translate_call(run, piece);
      } else if (moves_stack && !has(piece, Op::store)) {
        pushed_from_ = reg(abi_.stack_pointer);
      }
    }
    translate_end(run);
  }

  bool has(const Piece& piece, Op op) const {
    return std::ranges::count(code_.nodes().subspan(piece.first, piece.end - piece.first), op, &ir::Node::op) != 0;
  }

  bool is_unaligned_access(Address at) const {
    return subject_.image.bytes_at(at).size() >= 4 &&
           mips_lifting::is_partial_access(mips_lifting::Fields(subject_.image.read_at(at, "instruction").u32()));
  }

  bool works_on_double_word(const Piece& piece) const {
    unsigned words = 0;
    bool reads_flag = false;
    for (const ir::Node& node : code_.nodes().subspan(piece.first, piece.end - piece.first)) {
      words += (node.op == Op::get || node.op == Op::load) && node.width == abi_.word ? 1 : 0;
      reads_flag |= node.op == Op::get && node.width == 1;
    }
    const bool carries = reads_flag && has(piece, Op::ule);
    return words >= 2 && (carries || (has(piece, Op::shl) && has(piece, Op::lshr) && has(piece, Op::bit_or)));
  }

  // A subtraction of an unknown amount whose result reaches the stack pointer is an `alloca`.
  void find_allocations(const Run& run) {
    std::array<ir::Value, Registers().size()> held{};
    const auto source = [&](ir::Value value) { return code_[value].op == Op::get ? sources_[value] : value; };
    sources_.resize(code_.nodes().size());
    for (const Piece& piece : run.pieces) {
      for (uint32_t number = piece.first; number < piece.end; ++number) {
        const ir::Node& node = code_[number];
        if (node.op == Op::get) sources_[number] = held[node.immediate];
        if (node.op != Op::set) continue;
        ir::Value value = held[node.immediate] = source(code_.operands(node)[0]);
        if (node.immediate != abi_.stack_pointer) continue;
        draft_.frame.is_realigned |= code_[value].op == Op::bit_and;
        for (int step = 0; step < 2 && (code_[value].op == Op::bit_and || code_[value].op == Op::add); ++step)
          value = source(code_.operands(code_[value])[0]);
        if (code_[value].op == Op::sub) allocations_.insert(value);
      }
    }
  }

  bool is_referenced(uint64_t number) const {
    const auto edges =
        std::ranges::equal_range(subject_.index.edges(*draft_.function), graph_.origin, {}, &CodeIndex::Edge::from);
    return std::ranges::any_of(edges,
                               [&](const auto& edge) { return edge.to == subject_.index.destination({number}); });
  }

  Value translate_node(uint32_t number) {
    const ir::Node& node = code_[number];
    Operands operands;
    for (const ir::Value value : code_.operands(node)) operands.push_back(values_[value]);
    switch (node.op) {
      case Op::get:
        return reg(node.immediate);
      case Op::set:
        meant_.arguments[node.immediate] = flow_.purposes[number] != Purpose::none;
        meant_.results[node.immediate] = flow_.purposes[number] == Purpose::argument_or_result;
        if (node.immediate == abi_.global_pointer && operands[0]->is(Op::address))
          draft_.global_pointer = {operands[0]->immediate};
        return reg(node.immediate) = facts_ && operands[0]->is_constant() ? as_known(operands[0]) : operands[0];
      case Op::load:
        return add_load(node.width, operands[0]);
      case Op::constant: {
        const bool is_address = node.width == abi_.word && !abi_.builds_addresses &&
                                subject_.has_absolute_addresses() && is_referenced(node.immediate);
        return graph_.make(is_address ? Op::address : Op::constant, node.width, {}, node.immediate);
      }
      case Op::sub:
        if (!operands[1]->is_constant() && allocations_.contains(number))
          return new_tops_[graph_.apply(Op::sub, operands[0], operands[1])] =
                     add_effect(Op::allocate, node.width, {operands[1]});
        break;
      case Op::intrinsic:
        draft_.intrinsics.push_back(code_.names()[node.immediate]);
        return add_effect(node.op, 0, std::move(operands), draft_.intrinsics.size() - 1);
      case Op::system_call:
        return add_system_call();
      default:
        break;
    }
    const ir::Effect effect = ir::info(node.op).effect;
    if (effect == ir::Effect::leaves) return nullptr;
    if (effect != ir::Effect::none) return add_effect(node.op, node.width, std::move(operands), node.immediate);
    // Two divisions are kept apart, or the one value might be computed where neither was, and trap.
    const bool may_trap = node.op >= Op::udiv && node.op <= Op::srem_wide && !operands.back()->is_constant();
    Value value =
        graph_.make(node.op, node.width, std::move(operands), may_trap ? graph_.origin.value : node.immediate);
    // The new top of the stack may be worked out again from the old.
    const auto top = new_tops_.find(value);
    return top != new_tops_.end() && top->second->block == block_ ? top->second : value;
  }

  // An address that is built from numbers must be known for one before the rules compute with it.
  Value as_known(Value value) {
    Value known = facts_(value);
    return known != nullptr ? known : value;
  }

  Value add_load(Width width, Value address) {
    Value load = graph_.pin(block_, Op::load, width, {address}, subject_.drives_devices() ? volatile_access : 0);
    Value known = facts_ && address->is(Op::address) ? as_known(load) : load;
    return known == load ? block_->effects.emplace_back(load) : known;
  }

  Value add_system_call() {
    constexpr int64_t largest_error = 4095;
    Operands operands;
    for (const Location location : abi_.system_call) {
      // ARM's last two are registers that a function keeps for its caller.
      const bool is_callers = abi_.builds_addresses && reg(location)->is(Op::entry) && abi_.preserved[location] &&
                              reg(location)->immediate == location;
      operands.push_back(is_callers ? graph_.undefined(abi_.word) : reg(location));
    }
    // MIPS has the rest on the stack.
    for (uint64_t word = 0; abi_.system_call_failed && word < 2; ++word)
      operands.push_back(add_effect(
          Op::load, abi_.word,
          {graph_.with(Op::add, reg(abi_.stack_pointer), abi_.home_area + word * abi_.word_size())}, argument_load));
    Value result = add_effect(Op::system_call, abi_.word, std::move(operands));
    if (!abi_.system_call_failed) return reg(abi_.integer_results[0]) = result;
    Value failed = graph_.invert(graph_.with(Op::ult, result, -largest_error));
    reg(*abi_.system_call_failed) = graph_.zext(failed, abi_.word);
    return reg(abi_.integer_results[0]) = graph_.select(failed, graph_.apply(Op::neg, result), result);
  }

  void overwrite(const Registers& written) {
    std::array<Value, 81> undefined{};
    for (size_t number = 0; number < abi_.registers.size(); ++number) {
      Value& blank = undefined[abi_.registers[number].width];
      if (written[number])
        reg(number) = blank = blank != nullptr ? blank : graph_.undefined(abi_.registers[number].width);
    }
  }

  void add_arithmetic(const ArithmeticRoutine& routine, Callee callee) {
    if (subject_.name_of(callee).empty())
      draft_.assumptions.insert(
          fmt::format("the function at {} is taken to be {}, as it gave the same results in trials",
                      hex(callee.function->entry), name_of(routine)));
    std::array<Value, 4> arguments{};
    for (size_t place = 0; place < arguments.size(); ++place) arguments[place] = reg(abi_.integer_arguments[place]);
    overwrite(outlines_.written_by(callee));
    meant_ = {};
    for (const auto& [location, value] : results_of(routine, abi_, graph_, arguments)) reg(location) = value;
  }

  void add_call(Value target, Callee callee, bool is_tail) {
    if (const ArithmeticRoutine* routine = outlines_.arithmetic_of(callee)) return add_arithmetic(*routine, callee);
    CallSite site{.locations = arguments_,
                  .meant = meant_.arguments,
                  .is_tail = is_tail,
                  .is_indirect = callee.function == nullptr && callee.import == nullptr};
    if (abi_.float_count) site.locations.push_back(*abi_.float_count);
    site.locations.push_back(abi_.stack_pointer);
    Operands operands{target};
    operands.reserve(site.locations.size() + 1);
    for (const Location location : site.locations) operands.push_back(reg(location));
    draft_.calls.push_back(std::move(site));
    Value call = add_effect(Op::call, 0, std::move(operands), draft_.calls.size() - 1);
    const Registers written = outlines_.written_by(callee);
    overwrite(written);
    for (const Location location : results_) {
      if (written[location]) reg(location) = graph_.make(Op::result, abi_.width_of(location), {call}, location);
    }
    meant_ = {};
  }

  // How an instruction moves the stack pointer, if that is all that it does.
  int64_t stack_adjustment(const Piece& piece) const {
    if (has(piece, Op::store) || has(piece, Op::load)) return 0;
    for (const ir::Node& node : code_.nodes().subspan(piece.first, piece.end - piece.first)) {
      if (node.op != Op::set || node.immediate != abi_.stack_pointer) continue;
      const ir::Node& sum = code_[code_.operands(node)[0]];
      if (sum.op != Op::add && sum.op != Op::sub) continue;
      const int64_t amount = as_signed(code_[code_.operands(sum)[1]].immediate, abi_.word);
      return sum.op == Op::add ? amount : -amount;
    }
    return 0;
  }

  // On Windows an unknown callee is taken to pop what was pushed for it, unless its caller goes on to.
  uint64_t guess_popped(const Run& run, const Piece& call) {
    constexpr size_t looked_at = 4;
    if (subject_.image.format != Format::pe) return 0;
    const auto later = std::span(run.pieces).subspan(&call - run.pieces.data() + 1);
    Value pushed = graph_.apply(Op::sub, pushed_from_, reg(abi_.stack_pointer));
    for (const Piece& piece : later.first(std::min(later.size(), looked_at))) {
      if (has(piece, Op::call)) break;
      if (const int64_t amount = stack_adjustment(piece); amount != 0)
        return pushed->equals(0) && amount < 0 ? -amount : 0;
    }
    draft_.assumptions.insert("a function that is called through a pointer is taken to pop its own arguments");
    return pushed->is_constant() ? pushed->immediate : 0;
  }

  void translate_call(const Run& run, const Piece& piece) {
    const ir::Node& node = routine_.last_node(piece);
    const Callee callee = callee_of(subject_, code_, node, piece.address);
    add_call(operand(node, 0), callee, false);
    if (!abi_.callee_may_pop) return;
    const std::optional<uint64_t> popped = outlines_.popped_by(callee);
    const uint64_t bytes = popped ? *popped : guess_popped(run, piece);
    draft_.calls.back().pops = bytes != 0;
    pushed_from_ = reg(abi_.stack_pointer) = graph_.with(Op::add, reg(abi_.stack_pointer), bytes);
  }

  void add_return(Value destination, Value stack) {
    Operands operands;
    for (const Location location : results_) operands.push_back(reg(location));
    operands.insert(operands.end(), {destination, stack});
    draft_.returns.push_back(meant_.results);
    block_->exit = graph_.pin(block_, Op::ret, 0, std::move(operands), draft_.returns.size() - 1);
  }

  void translate_end(const Run& run) {
    const auto last = [&]() -> const ir::Node& { return routine_.last_node(run.pieces.back()); };
    const auto leave = [&](Op op, Operands operands = {}) {
      block_->exit = graph_.pin(block_, op, 0, std::move(operands));
    };
    switch (run.end) {
      case RunEnd::jump:
        return leave(Op::jump);
      case RunEnd::branch:
      case RunEnd::table:
        return leave(run.end == RunEnd::branch ? Op::branch : Op::choose, {operand(last(), 0)});
      case RunEnd::tail_call: {
        const Callee callee = run.destination ? subject_.callee_at(*run.destination)
                                              : callee_of(subject_, code_, last(), run.pieces.back().address);
        add_call(run.destination ? graph_.make(Op::address, abi_.word, {}, run.destination->value) : operand(last(), 0),
                 callee, true);
        const bool returns = callee.function != nullptr
                                 ? !callee.function->no_return
                                 : callee.import == nullptr || returns_by_name(callee.import->name) != Returns::never;
        if (!returns) return leave(Op::unspecified);
        return add_return(graph_.undefined(abi_.word),
                          graph_.with(Op::add, reg(abi_.stack_pointer), abi_.pushed_by_call));
      }
      case RunEnd::ret:
        return add_return(operand(last(), 0), reg(abi_.stack_pointer));
      case RunEnd::lost:
        if (!routine_.is_cut_short)
          draft_.limitations.insert("flow reaches bytes that are no instruction, at " + hex(graph_.origin));
        return leave(Op::trap);
      case RunEnd::trap:
      case RunEnd::no_return:
        return leave(run.end == RunEnd::trap ? Op::trap : Op::unspecified);
    }
  }

  const Subject& subject_;
  const Abi& abi_;
  const Outlines& outlines_;
  Draft& draft_;
  Graph& graph_;
  const Routine routine_;
  const ir::Code& code_;
  std::vector<Value> values_;       // of each lifted node
  std::vector<ir::Value> sources_;  // for each `get`, the node of its run that set the register
  std::set<ir::Value> allocations_;
  std::map<Value, Value> new_tops_;
  const std::vector<Location> arguments_, results_;
  const Substitute facts_;
  std::vector<const Run*> runs_;  // of each block
  RegisterFlow flow_;

  Block* block_ = nullptr;
  std::vector<Value>* registers_ = nullptr;
  Meant meant_;
  Value pushed_from_ = nullptr;  // the stack pointer before the latest pushes
};

}  // namespace

void translate(const Subject& subject, const Outlines& outlines, Draft& draft) {
  Translator(subject, outlines, draft).run();
}

}  // namespace rea::native::decompile
