#include "native/decompile/draft.h"

#include "native/decompile/reshape/reshape.h"
#include "native/decompile/ssa/pairs.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// Takes from a return its last operand, which must be where the function was called from.
void check_destination(Draft& draft, Value exit) {
  Value to = exit->in.back();
  exit->in.pop_back();
  const bool is_caller =
      to->is(Op::entry) ? to->immediate == return_address : to->is(Op::unspecified) || to->block != nullptr;
  if (!is_caller) draft.limitations.insert("the return at " + hex(exit->origin) + " does not go to the caller");
}

}  // namespace

Callee Draft::callee_of(const Subject& subject, Value call) const {
  Value target = call->in[0];
  if (target->is(Op::import)) return {.import = &subject.image.imports[target->immediate]};
  return target->is(Op::address) ? subject.callee_at({target->immediate}) : Callee();
}

std::vector<Value> Draft::call_nodes() const {
  std::vector<Value> nodes;
  for (const Block* block : graph.blocks) {
    std::ranges::copy_if(block->effects, std::back_inserter(nodes), [](Value effect) { return effect->is(Op::call); });
  }
  return nodes;
}

std::vector<Value> Draft::return_nodes() const {
  std::vector<Value> nodes;
  for (const Block* block : graph.blocks) {
    if (block->exit->is(Op::ret)) nodes.push_back(block->exit);
  }
  return nodes;
}

std::unique_ptr<Draft> make_draft(const Subject& subject, const Outlines& outlines, FunctionRow function,
                                  const KnownSignatures& known) {
  auto draft = std::make_unique<Draft>(subject, function);
  translate(subject, outlines, *draft);
  simplify_with_image(subject, *draft);
  if (subject.drives_devices()) mark_device_accesses(subject, *draft);
  forward_global_pointer(subject, *draft);
  constexpr int longest_chain = 4;
  for (int round = 0;
       subject.image.architecture == Architecture::arm && round < longest_chain && choose_flags(draft->graph); ++round)
    simplify_with_image(subject, *draft);
  add_stack_arguments(subject, *draft, known);
  promote_frame(subject, *draft);
  for (Value exit : draft->return_nodes()) check_destination(*draft, exit);
  if (subject.abi.pairs_registers()) {
    DoubleWords found = find_double_words(draft->graph);
    draft->has_double_words = found.is_returned;
    draft->wide_operations = std::move(found.operations);
  }
  return draft;
}

}  // namespace rea::native::decompile
