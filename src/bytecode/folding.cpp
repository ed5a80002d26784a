// Folds the branches that were operators in the source, `a && b`, `a ? b : c` and `a ?? b`, so that the expression
// around them can be rebuilt too.

#include <utility>

#include "bytecode/expressions.h"

namespace rea::bytecode {
namespace {

constexpr size_t largest_condition = 120;

size_t largest_choice(Style style) { return style == Style::csharp ? 64 : 28; }

Value test_for(Value test, size_t way) {
  return way == 0 ? std::move(test) : unary(Op::logical_not, {Kind::boolean}, std::move(test));
}

// The variable that a test compares with a constant, as those of a `switch` do.
std::optional<uint64_t> compared_variable(const Value& test) {
  if (test.is(Op::variable)) return test.number;
  const bool has_constant = test.operands.size() == 2 && test.operands[1].is(Op::number);
  return has_constant && (is_comparison(test.op) || test.is(Op::add) || test.is(Op::subtract))
             ? compared_variable(test.operands[0])
             : std::nullopt;
}

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph) {}

  void run() {
    skip_empty_blocks();
    entries_ = graph_.count_entries();
    for (Block& block : graph_.blocks | std::views::reverse) {
      while (effort_ > 0 && (absorb_follower(block) || (block.ends_with(Action::branch) && fold_branch(block)))) {
        effort_ -= static_cast<int64_t>(block.lines.size());
        rebuild_block(graph_, block);
      }
    }
  }

 private:
  Block& at(uint32_t id) { return graph_.blocks[id]; }

  void skip_empty_blocks() {
    std::vector<bool> is_entry(graph_.blocks.size());
    for (const Scope& scope : graph_.scopes) is_entry[scope.entry] = true;
    const auto is_passed = [&](uint32_t id) {
      return !is_entry[id] && at(id).lines.empty() && at(id).successors.size() == 1 && at(id).successors[0] > id;
    };
    for (Block& block : graph_.blocks | std::views::reverse) {
      for (uint32_t& successor : block.successors) {
        // Going round a `try` to its start is not the same as staying in it.
        while (is_passed(successor) && at(successor).scope == block.scope && --effort_ > 0)
          successor = at(successor).successors[0];
      }
    }
    const std::vector<uint32_t> entries = graph_.count_entries();
    for (uint32_t id = 0; id < entries.size(); ++id) {
      if (entries[id] == 0) at(id) = {};
    }
  }

  bool belongs_to(const Block& block, uint32_t follower) {
    return entries_[follower] == 1 && at(follower).scope == block.scope && &at(follower) != &block;
  }

  bool absorb_follower(Block& block) {
    if (block.successors.size() != 1 || block.ends_with(Action::switch_on) || !belongs_to(block, block.successors[0]))
      return false;
    Block next = std::exchange(at(block.successors[0]), {});
    std::ranges::move(next.lines, std::back_inserter(block.lines));
    block.successors = std::move(next.successors);
    block.keys = std::move(next.keys);
    return true;
  }

  // The line of an arm that does no more than set a variable.
  Line* lone_assignment(uint32_t id) {
    Block& arm = at(id);
    return arm.lines.size() == 1 && arm.lines[0].defined() ? arm.lines.data() : nullptr;
  }

  bool fold_branch(Block& block) {
    if (block.successors[0] == block.successors[1]) return false;
    return join_tests(block, 0) || join_tests(block, 1) || fold_diamond(block) || fold_triangle(block, 0) ||
           fold_triangle(block, 1);
  }

  bool join_tests(Block& block, size_t onward) {
    const uint32_t shared = block.successors[1 - onward];
    Block& second = at(block.successors[onward]);
    if (!belongs_to(block, block.successors[onward]) || second.lines.size() != 1 || !second.ends_with(Action::branch))
      return false;
    const size_t also = second.successors[0] == shared ? 0 : 1;
    const uint32_t other = second.successors[1 - also];
    if (second.successors[also] != shared) return false;
    Value& test = *block.lines.back().value;
    Value& next = *second.lines[0].value;
    if (size(test) + size(next) > largest_condition) return false;
    const bool may_be_switch = compared_variable(test) && compared_variable(test) == compared_variable(next);
    if (may_be_switch && (lone_assignment(shared) == nullptr || lone_assignment(other) == nullptr)) return false;
    test =
        binary(Op::logical_or, {Kind::boolean}, test_for(std::move(test), 1 - onward), test_for(std::move(next), also));
    block.lines.back().add_origins(second.lines[0]);
    block.successors = {shared, other};
    --entries_[shared];
    second = {};
    return true;
  }

  // Ends the block with `variable = value` in place of its branch.
  void finish(Block& block, uint32_t target, Value value, uint32_t join) {
    Line& line = block.lines.back();
    line.action = Action::evaluate;
    line.value = assignment(variable(target), std::move(value));
    --graph_.locals[target].writes;
    --entries_[join];
    block.successors = {join};
  }

  bool fold_diamond(Block& block) {
    const uint32_t taken = block.successors[0], passed = block.successors[1];
    Line* one = lone_assignment(passed);
    Line* other = lone_assignment(taken);
    if (one == nullptr || other == nullptr || !belongs_to(block, taken) || !belongs_to(block, passed)) return false;
    if (one->defined() != other->defined() || at(taken).successors != at(passed).successors) return false;
    Line& branch = block.lines.back();
    if (size(*branch.value) + size(*one->value) + size(*other->value) > largest_choice(graph_.style)) return false;
    // A chain of them reads better as statements, and may be a `switch`.
    const bool is_chain = one->value->operands[1].is(Op::select) || other->value->operands[1].is(Op::select);
    if (is_chain && (graph_.style != Style::csharp || graph_.locals[*one->defined()].role != Role::temporary))
      return false;
    branch.add_origins(*one);
    branch.add_origins(*other);
    finish(block, *one->defined(),
           selection(test_for(std::move(*branch.value), 1), std::move(one->value->operands[1]),
                     std::move(other->value->operands[1])),
           at(taken).successors[0]);
    at(taken) = {};
    at(passed) = {};
    return true;
  }

  static bool is_variable_test(const Block& block) { return block.lines.back().value->is(Op::variable); }

  // `t = new D(f); cache = t` is `t = cache = new D(f)`, by which a lambda's delegate is made once.
  void embed_caching(Block& arm) {
    if (arm.lines.size() != 2 || !arm.lines[0].defined() || arm.lines[1].action != Action::evaluate) return;
    const uint32_t target = *arm.lines[0].defined();
    Value& made = arm.lines[0].value->operands[1];
    Value& store = *arm.lines[1].value;
    if (!made.is(Op::create) || !is_plain_assignment(store) || !store.operands[0].is(Op::name) ||
        !is_variable(store.operands[1], target) || graph_.locals[target].is_pinned) {
      return;
    }
    store.operands[1] = std::move(made);
    made = std::move(store);
    --graph_.locals[target].reads;
    arm.lines[0].add_origins(arm.lines[1]);
    arm.lines.pop_back();
  }

  // `t = a; if (!t) t = b` is `t = a ?? b`, and `t = 0; if (c) t = 1` is `t = c ? 1 : 0`.
  bool fold_triangle(Block& block, size_t way) {
    const uint32_t arm = block.successors[way], join = block.successors[1 - way];
    if (graph_.style == Style::csharp && is_variable_test(block)) embed_caching(at(arm));
    Line* late = lone_assignment(arm);
    if (late == nullptr || block.lines.size() < 2 || !belongs_to(block, arm) || at(arm).successors[0] != join)
      return false;
    Line& early = block.lines[block.lines.size() - 2];
    Line& branch = block.lines.back();
    const uint32_t target = *late->defined();
    Local& local = graph_.locals[target];
    if (early.defined() != target || local.is_watched || local.is_pinned || count_mentions(*late->value, target) != 1)
      return false;
    Value& first = early.value->operands[1];
    Value& second = late->value->operands[1];
    if (size(first) + size(second) + size(*branch.value) > largest_choice(graph_.style)) return false;
    const auto is_object = [&](const Value& value) {
      return (value.is(Op::variable) ? graph_.locals[value.number].type : value.type).kind == Kind::reference;
    };
    Value value;
    if (graph_.style == Style::csharp && way == 1 && is_variable(*branch.value, target) && is_object(first)) {
      value = binary(Op::coalesce, {}, std::move(first), std::move(second));
      --local.reads;
    } else if (graph_.style == Style::java && first.is(Op::number) && second.is(Op::number) &&
               count_mentions(*branch.value, target) == 0) {
      value = selection(test_for(std::move(*branch.value), way), std::move(second), std::move(first));
    } else {
      return false;
    }
    branch.add_origins(early);
    branch.add_origins(*late);
    block.lines.erase(block.lines.end() - 2);
    finish(block, target, std::move(value), join);
    at(arm) = {};
    return true;
  }

  Graph& graph_;
  std::vector<uint32_t> entries_;
  int64_t effort_ = 2'000'000;  // lines that may be rebuilt again; after that the text is only longer
};

}  // namespace

void fold_branches(Graph& graph) {
  Folder(graph).run();
  graph.count_uses();
}

}  // namespace rea::bytecode
