#include <algorithm>
#include <set>

#include "native/decompile/reshape/reshape.h"
#include "native/decompile/ssa/control.h"
#include "native/decompile/ssa/simplify.h"
#include "native/ir/evaluate.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr int deepest = 8;
constexpr uint64_t most_table_entries = 65536;

// The one operand that is not fixed, or null.
Value varying_operand(Value node) {
  const auto varies = [](Value operand) { return !operand->is_constant() && !operand->is(Op::address); };
  return std::ranges::count_if(node->in, varies) == 1 && !node->is(Op::phi) ? *std::ranges::find_if(node->in, varies)
                                                                            : nullptr;
}

class SwitchReader {
 public:
  SwitchReader(const Image& image, Graph& graph, Block* block) : image_(image), graph_(graph), block_(block) {}

  // False if it must go on choosing by address.
  bool read_table() {
    if (!find_index()) return false;
    Block* before = block_->predecessors.size() == 1 ? block_->predecessors[0] : nullptr;
    if (before != nullptr && before->exit->is(Op::branch)) find_guard(before);
    std::map<uint64_t, Block*> targets;
    for (const Case& row : block_->cases) targets[row.value] = row.target;
    const uint64_t thumb_bit = image_.architecture == Architecture::arm ? 1 : 0;
    std::vector<Case> cases;
    std::set<Block*> reached;
    for (uint64_t number = 0; number < bound_.value_or(most_table_entries) && number <= index_->possible; ++number) {
      const auto target = targets.find(value_for(block_->exit->in[0], number, deepest).value_or(0) & ~thumb_bit);
      if (target == targets.end() && bound_) guard_ = nullptr;
      if (target == targets.end()) break;
      cases.push_back({number, *reached.insert(target->second).first});
    }
    if (reached.size() != block_->successors.size()) return false;
    const Offset sum = split_offset(index_);
    for (Case& row : cases) row.value = (row.value - sum.amount) & ones(index_->width);
    block_->cases = std::move(cases);
    block_->exit->in[0] = sum.base;
    return true;
  }

  // Nothing may be left in the block that the guard protected.
  void absorb_guard() {
    if (guard_ == nullptr || !block_->effects.empty() || !guard_->exit->is(Op::branch)) return;
    Block* other = guard_->successors[guard_->successors[0] == block_ ? 1 : 0];
    const bool is_shared = std::ranges::count(block_->successors, other) != 0;
    if (is_shared && !passes_same_values(other, guard_, block_)) return;
    if (!is_shared) {
      const size_t place = predecessor_index(other, guard_);
      for (Value phi : other->phis) phi->in.push_back(Value(phi->in[place]));
      other->predecessors.push_back(block_);
      block_->successors.push_back(other);
    }
    make_jump(graph_, guard_, block_);
    block_->fallback = other;
    std::erase_if(block_->cases, [&](const Case& row) { return row.target == other; });
  }

 private:
  bool is_into_code() const {
    Value sum = block_->exit->in[0];
    return image_.architecture == Architecture::arm && sum->is(Op::add) && sum->in[0]->is_by_constant(Op::mul) &&
           sum->in[0]->number() == 4 && sum->in[1]->is(Op::address);
  }

  bool find_index() {
    Value node = block_->exit->in[0];
    for (int depth = 0; node != nullptr && !node->is(Op::load) && depth < deepest; ++depth)
      node = varying_operand(node);
    // ARM may jump into a row of jumps, with no table.
    Value sum = node != nullptr && node->is(Op::load) && !is_into_code() ? node->in[0]
                : is_into_code()                                         ? block_->exit->in[0]
                                                                         : nullptr;
    node = sum != nullptr && sum->is(Op::add) ? varying_operand(sum) : nullptr;
    if (node == nullptr) return false;
    if (node->is_by_constant(Op::mul)) node = node->in[0];
    index_ = node->is_extension() ? node->in[0] : node;
    return true;
  }

  void find_guard(Block* before) {
    Value test = before->exit->in[0];
    if (before->successors[0] != block_) test = graph_.invert(test);
    if (!test->is_by_constant(Op::ult) && !test->is_by_constant(Op::ule)) return;
    Value checked = test->in[0];
    const bool is_loaded_again = checked->is(Op::load) && index_->is(Op::load) && checked->in == index_->in &&
                                 checked->width == index_->width &&
                                 checked == (before->effects.empty() ? nullptr : before->effects.back()) &&
                                 std::ranges::none_of(block_->effects, &Node::writes);
    // What is taken from the index of a table of bytes moves to the table's address.
    Value base = split_offset(checked).base;
    const bool is_moved = base == index_ || (base->is_extension() && base->in[0] == index_);
    if ((checked != index_ && !is_loaded_again && !is_moved) || test->number() >= most_table_entries) return;
    if (is_moved) moved_by_ = split_offset(checked).amount;
    reloaded_ = std::exchange(index_, checked);
    bound_ = test->number() + (test->is(Op::ule) ? 1 : 0);
    guard_ = before;
  }

  std::optional<uint64_t> value_for(Value node, uint64_t index, int depth) const {
    if (node == index_ || node == reloaded_) return node == index_ ? index : (index - moved_by_) & ones(node->width);
    if (node->is_constant() || node->is(Op::address)) return node->immediate;
    std::vector<ir::Word> words;
    for (Value operand : node->in) {
      const std::optional<uint64_t> number = depth < -deepest ? std::nullopt : value_for(operand, index, depth - 1);
      if (!number) return std::nullopt;
      words.push_back({*number, operand->width});
    }
    if (!node->is(Op::load))
      return static_cast<uint64_t>(ir::evaluate(node->op, node->width, node->immediate, words).bits);
    const Address at{static_cast<uint64_t>(words[0].bits)};
    if (image_.bytes_at(at).size() < node->width / 8U) return std::nullopt;
    if (node->width == graph_.word) return image_.pointer_at(at).value_or(Address()).value;
    return image_.read_at(at, "jump table").word(node->width / 8U);
  }

  const Image& image_;
  Graph& graph_;
  Block* block_;
  Value index_ = nullptr;
  Value reloaded_ = nullptr;
  uint64_t moved_by_ = 0;
  Block* guard_ = nullptr;
  std::optional<uint64_t> bound_;
};

// Code moves when it is compiled again, so an offset into it then means nothing.
void declare_computed_jumps(const Image& image, Draft& draft) {
  const auto is_code = [&](Value term) { return term->is(Op::address) && image.is_executable({term->immediate}); };
  for (Value call : draft.call_nodes()) {
    if (call->in[0]->is(Op::add) && std::ranges::any_of(call->in[0]->in, is_code))
      draft.limitations.insert("the jump at " + hex(call->origin) + " is to an offset in the original code");
  }
}

}  // namespace

bool recover_switches(const Subject& subject, Draft& draft) {
  declare_computed_jumps(subject.image, draft);
  Graph& graph = draft.graph;
  std::vector<SwitchReader> readers;
  for (Block* block : graph.blocks) {
    if (!block->exit->is(Op::choose) || readers.emplace_back(subject.image, graph, block).read_table()) continue;
    readers.pop_back();
    draft.limitations.insert("the switch at " + hex(block->exit->origin) + " is on addresses in the original file");
  }
  if (readers.empty()) return false;
  remove_dead_code(graph);
  for (SwitchReader& reader : readers) reader.absorb_guard();
  order_blocks(graph);
  return true;
}

}  // namespace rea::native::decompile
