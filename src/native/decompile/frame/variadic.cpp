// A variadic function saves its unnamed registers in its frame, and walks them and the stack with pointers. That code
// is kept as it is. Only the saving is taken out, for the printer to do with a real va_list.

#include <algorithm>

#include "native/decompile/frame/layout.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

// How many words of unnamed arguments on the stack are provided for.
constexpr uint64_t unnamed_stack_words = 64;

class SaveAreas {
 public:
  SaveAreas(const Abi& abi, const Layout& layout, Draft& draft) : abi_(abi), draft_(draft) {
    for (const FrameAccess& access : layout.accesses) {
      if (access.is_store() && layout.is_in_memory(access) && access.node->in[1]->is(Op::entry))
        saves_[access.node->in[1]] = access;
    }
    for (Value node : live_nodes(draft.graph)) {
      if (node->is(Op::call) || node->is(Op::ret) || node->is(Op::phi)) continue;
      for (Value operand : node->in) {
        uses_[operand] += operand->is(Op::entry) ? 1 : 0;
        // A record that is passed by value is saved as unnamed registers are, but its first field may be used too.
        if (abi.adjoins_arguments && operand->is(Op::phi)) {
          for (Value source : operand->in) uses_[source] += source->is(Op::entry) ? 1 : 0;
        }
      }
    }
  }

  // False if the last of the registers is not saved.
  bool take(std::span<const Location> registers, size_t least_named, bool are_floats) {
    const int64_t stride = are_floats ? 16 : static_cast<int64_t>(abi_.word_size());
    c::UnnamedArguments area{0, 0, static_cast<uint64_t>(stride), are_floats};
    for (size_t place = registers.size(); place-- > least_named; ++area.count) {
      const FrameAccess* save = only_save(registers[place]);
      if (save == nullptr || (area.count != 0 && save->start != area.offset - stride)) break;
      area.offset = save->start;
      draft_.frame.unnamed_registers.set(registers[place]);
      remove(save);
      if (are_floats) remove(only_save(registers[place] + 1));
    }
    if (area.count != 0) draft_.frame.unnamed_arguments.push_back(area);
    return area.count != 0;
  }

 private:
  const FrameAccess* only_save(Location reg) {
    const auto save = saves_.find(draft_.graph.make(Op::entry, abi_.width_of(reg), {}, reg));
    return save != saves_.end() && uses_[save->first] == 1 ? &save->second : nullptr;
  }

  static void remove(const FrameAccess* save) {
    if (save != nullptr) std::erase(save->node->block->effects, save->node);
  }

  const Abi& abi_;
  Draft& draft_;
  std::map<Value, FrameAccess> saves_;
  std::map<Value, unsigned> uses_;
};

}  // namespace

void lay_out_arguments(const Abi& abi, const Layout& layout, Draft& draft) {
  const bool may_have_home = abi.home_area != 0 && !abi.adjoins_arguments && layout.lowest_local;
  if (!layout.lowest_argument && !may_have_home) return;
  Frame& frame = draft.frame;
  Graph& graph = draft.graph;
  const auto size = static_cast<int64_t>(abi.word_size());
  SaveAreas areas(abi, layout, draft);
  // On Windows the registers are saved just below the other arguments, and it is their address that is taken.
  const bool has_home = may_have_home && areas.take(abi.integer_arguments, 1, false);
  if (!layout.lowest_argument && !has_home) return;
  if (abi.home_area == 0 && !abi.adjoins_arguments) areas.take(abi.float_arguments, 0, true);
  if (abi.home_area == 0 || abi.adjoins_arguments) areas.take(abi.integer_arguments, 1, false);

  const int64_t lowest = layout.lowest_argument.value_or(0) / size * size;
  int64_t named_end = std::max<int64_t>(lowest, abi.integer_arguments.empty() ? size : 0);
  for (const FrameAccess& access : layout.accesses) {
    // No word is named while a register is left that would have held it.
    if ((access.is_store() || access.is_real_load()) && frame.unnamed_registers.none())
      named_end = std::max(named_end, (access.end + size - 1) / size * size);
  }
  frame.named_words = named_end / size;
  frame.unnamed_arguments.push_back({named_end, unnamed_stack_words, abi.word_size(), false});
  frame.end = named_end + static_cast<int64_t>(unnamed_stack_words) * size;
  if (!layout.lowest_local) frame.start = lowest;
  draft.assumptions.insert("it is given at most " + std::to_string(unnamed_stack_words) +
                           " words of unnamed arguments on the stack");

  Block* entry = graph.blocks[0];
  graph.origin = draft.function->entry;
  for (int64_t offset = named_end - size; offset >= lowest; offset -= size) {
    Value word = graph.make(Op::entry, abi.word, {}, first_stack_word + offset / size);
    entry->effects.insert(entry->effects.begin(),
                          graph.pin(entry, Op::store, 0, {graph.make(Op::frame, abi.word, {}, offset), word}));
  }
}

}  // namespace rea::native::decompile
