#include "native/decompile/calls/outlines.h"

#include <algorithm>

#include "native/decompile/calls/signature.h"

namespace rea::native::decompile {
namespace {

using ir::Op;

// A function that reaches more than this is taken to change every register that it may.
constexpr size_t most_followed = 256;

uint64_t added_to_stack(const ir::Code& code, const Piece& piece) {
  uint64_t sum = 0;
  for (const ir::Node& node : code.nodes().subspan(piece.first, piece.end - piece.first)) {
    if (node.op == Op::add) sum += code[code.operands(node)[1]].immediate;
  }
  return sum;
}

}  // namespace

const Outlines::Outline& Outlines::outline(FunctionRow function) const {
  return outlines_.get(function, [&] {
    const Routine routine = lift_routine(subject_, function);
    Outline made;
    const auto add_callee = [&](Callee callee) {
      callee.function != nullptr ? made.callees.push_back(callee.function) : void(made.written.set());
    };
    for (const ir::Node& node : routine.code.nodes()) {
      if (node.op == Op::set) made.written.set(node.immediate);
      if (node.op == Op::system_call) add_callee({});
    }
    for (const Run& run : routine.runs) {
      const auto callee_at_end = [&](const Piece& piece) {
        return callee_of(subject_, routine.code, routine.last_node(piece), piece.address);
      };
      for (const Piece& piece : run.pieces) {
        if (routine.calls(piece)) add_callee(callee_at_end(piece));
      }
      if (run.end == RunEnd::lost) add_callee({});
      if (run.end == RunEnd::ret)
        made.popped = added_to_stack(routine.code, run.pieces.back()) - subject_.abi.pushed_by_call;
      if (run.end != RunEnd::tail_call) continue;
      add_callee(made.tail_callees.emplace_back(run.destination ? subject_.callee_at(*run.destination)
                                                                : callee_at_end(run.pieces.back())));
    }
    return made;
  });
}

Registers Outlines::written_by(Callee callee) const {
  const Registers scratch = ~subject_.abi.preserved;
  if (callee.function == nullptr) return scratch;
  return written_.get(callee.function, [&] {
    // The index shows most calls that leave the program, which saves lifting the function to find them.
    const auto leaves_program = [&](const CodeIndex::Edge& edge) {
      FunctionRow target = edge.transfers_control() ? subject_.index.function_at(edge.to) : callee.function;
      return target == nullptr || target->origin == FunctionOrigin::stub;
    };
    Registers written;
    std::vector<FunctionRow> reached{callee.function};
    for (size_t next = 0; next < reached.size() && !written.all(); ++next) {
      if (reached.size() > most_followed || std::ranges::any_of(subject_.index.edges(*reached[next]), leaves_program))
        return scratch;
      const Outline& own = outline(reached[next]);
      written |= own.written;
      for (FunctionRow other : own.callees) {
        if (reached.size() <= most_followed && std::ranges::count(reached, other) == 0) reached.push_back(other);
      }
    }
    return written & scratch;
  });
}

const ArithmeticRoutine* Outlines::arithmetic_of(Callee callee) const {
  if (!subject_.abi.pairs_registers() || !subject_.rules.has(Pass::arithmetic_routines)) return nullptr;
  if (callee.function == nullptr)
    return callee.import != nullptr ? routine_named(subject_.abi, callee.import->name) : nullptr;
  return arithmetic_.get(callee.function, [&] { return recognise_routine(subject_, callee.function); });
}

std::optional<uint64_t> Outlines::popped_by(Callee callee) const {
  constexpr int longest_chain = 8;
  if (!subject_.abi.callee_may_pop) return 0;
  for (int step = 0; callee.function != nullptr && step < longest_chain; ++step) {
    const Outline& own = outline(callee.function);
    if (own.popped || own.tail_callees.empty()) return own.popped.value_or(0);
    callee = own.tail_callees.front();
  }
  const Prototype* prototype = callee.import != nullptr ? subject_.prototype_of(callee) : nullptr;
  if (prototype == nullptr) return std::nullopt;
  if (prototype->type->convention == c::Convention::standard) {
    const bool pops_result_address =
        subject_.image.format == Format::elf && prototype->type->target->is(c::TypeKind::record);
    return pops_result_address ? subject_.abi.word_size() : 0;
  }
  const std::optional<Signature> signature = declared_signature(subject_.abi, *prototype);
  return signature ? std::optional(signature->stack_words(subject_.abi) * subject_.abi.word_size()) : std::nullopt;
}

}  // namespace rea::native::decompile
