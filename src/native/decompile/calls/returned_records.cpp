// A large record is returned through a pointer that the caller passes. Where that pointer is no ordinary argument,
// C can only say so by returning a record, whose size must then be read from what is stored through the pointer.

#include <algorithm>

#include "native/decompile/calls/arguments.h"
#include "native/decompile/calls/interfaces.h"

namespace rea::native::decompile {

using namespace ssa;

Interfaces::Extent Interfaces::written_through(FunctionRow function, Location pointer, int depth) const {
  constexpr uint64_t largest = 1 << 16;
  const std::shared_ptr<const Draft> draft = drafts_.of(function);
  Extent extent;
  const auto offset_of = [&](Value value) {
    const Offset sum = split_offset(value);
    return sum.base->is(Op::entry) && sum.base->immediate == pointer && sum.amount < largest ? std::optional(sum.amount)
                                                                                             : std::nullopt;
  };
  const auto reach = [&](uint64_t offset, Value count, uint64_t each) {
    extent.is_doubtful |= count == nullptr || !count->is_constant() || count->immediate > largest;
    if (count != nullptr && count->is_constant() && count->immediate <= largest)
      extent.size = std::max(extent.size, offset + count->immediate * each);
  };
  const auto follow_call = [&](Value call, Location location, uint64_t offset) {
    const Callee callee = draft->callee_of(subject_, call);
    const std::optional<Signature> library = callee.function == nullptr ? of(callee) : std::nullopt;
    if (callee.function != nullptr && depth != 0) {
      const Extent inner = written_through(callee.function, location, depth - 1);
      extent = {std::max(extent.size, inner.size == 0 ? 0 : offset + inner.size),
                extent.is_doubtful || inner.is_doubtful};
    } else if (!library || library->parameter_at(subject_.abi, location) != nullptr) {
      const bool has_length = library && library->parameters.size() >= 3 &&
                              (callee.import->name.contains("mem") || callee.import->name == "strncpy");
      reach(offset, has_length ? operand_at(*draft, call, library->parameters[2].location) : nullptr, 1);
    }
  };
  for (Value node : live_nodes(draft->graph)) {
    for (size_t place = 0; place < node->in.size() && !node->is(Op::ret) && !node->is(Op::load) && !offset_of(node);
         ++place) {
      const std::optional<uint64_t> offset = offset_of(node->in[place]);
      if (!offset) continue;
      if (node->is(Op::store) && place == 0) {
        extent.size = std::max(extent.size, *offset + node->in[1]->width / 8);
      } else if (node->is(Op::copy) || node->is(Op::fill)) {
        reach(*offset, node->in[2], node->is(Op::copy) ? node->immediate : node->in[1]->width / 8);
      } else if (node->is(Op::call) && place != 0) {
        const CallSite& site = draft->calls[node->immediate];
        const Location location = site.locations[place - 1];
        if (site.is_meant(location) || location == pointer) follow_call(node, location, *offset);
      } else {
        extent.is_doubtful = true;
      }
    }
  }
  return extent;
}

void Interfaces::find_returned_record(FunctionRow function, Signature& signature) const {
  constexpr int deepest_call = 3;
  constexpr uint64_t least_in_memory = 17;
  const Abi& abi = subject_.abi;
  const std::shared_ptr<const Draft> draft = drafts_.of(function);
  const std::vector<Value> exits = draft->return_nodes();
  const bool returns_it =
      !exits.empty() && exits[0]->in[0]->is(Op::entry) && exits[0]->in[0]->immediate == first_stack_word;
  const bool pops_address = abi.callee_may_pop && subject_.image.format == Format::elf &&
                            (signature.convention == c::Convention::standard || returns_it) &&
                            outlines_.popped_by({function}) == abi.word_size();
  const std::optional<Location> pointer = pops_address ? first_stack_word : abi.result_address;
  if (signature.parameters.empty() || signature.parameters[0].location != pointer) return;
  const Extent extent = written_through(function, *pointer, deepest_call);
  // Callers that are all decompiled too can pass it as a parameter like any other.
  if ((extent.is_doubtful || extent.size == 0) && !has_unknown_callers(subject_, function)) return;
  signature.record_size = std::max(extent.size, pops_address ? 1 : least_in_memory);
  signature.is_record_size_doubtful = extent.is_doubtful || extent.size == 0;
  signature.results.clear();
  signature.convention = c::Convention::standard;
}

}  // namespace rea::native::decompile
