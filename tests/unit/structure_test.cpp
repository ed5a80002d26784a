#include <gtest/gtest.h>

#include <random>
#include <set>

#include "structure_machine.h"

namespace rea::native::structure {
namespace {

using c::Expression;
using c::ExpressionKind;
using c::Operator;
using c::Statement;
using c::StatementKind;
using List = std::vector<Statement>;
using Blocks = std::vector<Block>;

c::Type int_type() { return c::integer_type(4, true); }
Expression number(int64_t value) { return c::make_integer(int_type(), value); }

// The last variable is unsigned.
Expression variable(uint64_t index) {
  return {.kind = ExpressionKind::variable,
          .type = c::integer_type(4, index + 1 < Machine::variable_count),
          .number = index};
}

Expression call(uint64_t callee, Expression argument = number(0)) {
  const Expression function{.kind = ExpressionKind::function, .number = callee};
  return {.kind = ExpressionKind::call, .type = int_type(), .operands = {function, std::move(argument)}};
}

Expression compare(Expression left, Operator op, Expression right) {
  return c::make_binary(op, c::bool_type(), std::move(left), std::move(right));
}

Statement act(Expression value) { return {.value = std::move(value)}; }
Statement set(uint64_t index, Expression value) { return act(c::make_assign(variable(index), std::move(value))); }
Statement leave(Expression value) { return {.kind = StatementKind::leave, .value = std::move(value)}; }

Statement increment(uint64_t index) {
  Statement statement = set(index, number(1));
  statement.value->op = Operator::add;
  return statement;
}

Block branch(Expression test, uint32_t yes, uint32_t no, List statements = {}) {
  return {.statements = std::move(statements), .test = std::move(test), .successors = {yes, no}};
}

Block run_to(uint32_t next, List statements) { return {.statements = std::move(statements), .successors = {next}}; }
Block finish(Expression value) { return {.statements = {leave(std::move(value))}}; }

size_t count(const List& body, StatementKind kind) {
  size_t total = 0;
  c::walk_statements(body, [&](const Statement& statement) { total += statement.kind == kind ? 1 : 0; });
  return total;
}

size_t depth(const List& body) {
  size_t deepest = 0;
  for (const Statement& one : body) deepest = std::max({deepest, 1 + depth(one.body), 1 + depth(one.otherwise)});
  return deepest;
}

// Structures a graph, and checks that both forms behave alike.
List checked(const Blocks& blocks, size_t runs = 12, size_t steps = 100) {
  List body = structure(blocks);
  std::set<std::pair<Address, uint32_t>> labels, targets;
  c::walk_statements(body, [&](const Statement& one) {
    if (one.kind == StatementKind::label) {
      EXPECT_TRUE(labels.emplace(one.label, one.label_copy).second);
    }
    if (one.kind == StatementKind::go_to) targets.emplace(one.label, one.label_copy);
    EXPECT_LE(one.step.size(), one.kind == StatementKind::for_loop ? 1U : 0U);
  });
  EXPECT_EQ(labels, targets);
  for (uint64_t seed = 0; seed < runs; ++seed) {
    const Machine::Outcome expected = Machine(seed).run(blocks, steps);
    Machine::Outcome found = Machine(seed).run(body, 2 * steps);
    if (expected.has_ended) {
      EXPECT_TRUE(found.has_ended);
    } else if (found.calls.size() > expected.calls.size()) {
      found.calls.resize(expected.calls.size());
    }
    EXPECT_EQ(found.calls, expected.calls);
  }
  return body;
}

// Draws from few statements and tests, so that equal ones are common.
class RandomGraph {
 public:
  explicit RandomGraph(uint32_t seed) : random_(seed) {}

  Blocks make() {
    const uint32_t size = 2 + below(below(4) == 0 ? 40 : 12);
    const uint32_t backward_percent = below(3) * 12;
    is_one_subject_ = below(4) == 0;
    Blocks blocks(size);
    for (uint32_t id = 0; id < size; ++id) {
      const auto target = [&] {
        return below(100) < backward_percent ? below(id + 1)
                                             : std::min(size - 1, id + 1 + below(below(3) == 0 ? size : 3));
      };
      Block& block = blocks[id];
      block.address = {below(size)};
      for (uint32_t left = below(2) == 0 ? 0 : below(3); left > 0; --left) block.statements.push_back(statement());
      const uint32_t shape = below(20);
      if (id + 1 == size || shape < 2) {
        block.statements.push_back(below(6) == 0 ? Statement{.kind = StatementKind::unreachable} : leave(value()));
        continue;
      }
      block.successors.push_back(target());
      if (shape < 8) continue;
      if (shape < 18) {
        block.test = test();
        block.successors.push_back(target());
        continue;
      }
      block.test = subject();
      for (int label = -1; label < 5; ++label) {
        if (label == 1 || below(2) == 0)
          block.cases.push_back({c::make_integer(block.test->type, label).number, target()});
      }
    }
    return blocks;
  }

  // A guarded loop that is tested at its end, and that may or may not be a rotated one.
  Blocks make_guarded_loop() {
    const auto assignments = [&] {
      List list;
      for (uint32_t left = below(3); left > 0; --left)
        list.push_back(set(below(2), below(2) == 0 ? number(0) : value()));
      return list;
    };
    const std::array ops{Operator::less, Operator::not_equal, Operator::less_equal};
    const Expression bound = variable(2 + below(2));
    const Expression first = below(2) == 0 ? number(0) : variable(0);
    const List setup = assignments();
    return {branch(compare(bound, c::mirrored(ops[below(3)]), first), 1, 3 + below(3), assignments()),
            run_to(2, setup),
            branch(compare(variable(0), ops[below(3)], bound), 2, below(2) == 0 ? 4 : 6,
                   {statement(), act(call(1, variable(0))), increment(0)}),
            run_to(4, below(2) == 0 ? setup : assignments()),
            finish(value()),
            finish(value()),
            run_to(4, assignments())};
  }

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }
  Expression value() { return below(2) == 0 ? number(below(3)) : variable(below(Machine::variable_count)); }

  c::Type any_type() { return c::integer_type(1U << below(4), below(2) == 0); }

  Expression subject() {
    Expression one = variable(is_one_subject_ ? 0 : below(Machine::variable_count));
    if (below(8) == 0) return call(below(2), one);
    const c::Type type = one.type;
    if (below(5) == 0) one = c::make_binary(Operator::subtract, type, one, number(below(3)));
    while (below(4) == 0) one = c::make_cast(any_type(), one);
    return one;
  }

  Expression test() {
    const auto op = static_cast<Operator>(std::to_underlying(Operator::less) + std::min(below(8), below(2) + 4));
    if (below(8) == 0) return compare(c::make_integer(any_type(), below(6) - uint64_t{2}), op, subject());
    return compare(subject(), op, below(5) == 0 ? value() : number(below(is_one_subject_ ? 6 : 2)));
  }

  Statement statement() {
    const uint32_t index = below(Machine::variable_count);
    switch (below(6)) {
      case 0:
        return increment(index);
      case 1:
      case 2:
        return set(index, value());
      case 3:
        return set(index, call(below(2), value()));
      default:
        return act(call(below(8), value()));
    }
  }

  std::mt19937 random_;
  bool is_one_subject_ = false;
};

// The graph of a random program that has no goto. Each part is built before what precedes it.
class RandomProgram {
 public:
  explicit RandomProgram(uint32_t seed) : random_(seed) {}

  Blocks make() {
    blocks_.resize(1);
    const uint32_t entry = sequence(add(finish(variable(0))), {}, 3);
    blocks_[0] = run_to(entry, {});
    for (uint32_t id = 0; id < blocks_.size(); ++id) blocks_[id].address = {blocks_.size() - id};
    return blocks_;
  }

 private:
  struct Targets {
    uint32_t on_break = 0;
    uint32_t on_continue = 0;
  };

  uint32_t below(uint32_t limit) { return random_() % limit; }
  Expression fresh_call() { return call(++calls_); }

  uint32_t add(Block block) {
    blocks_.push_back(std::move(block));
    return blocks_.size() - 1;
  }

  // Too large to be copied, so that no goto is hidden that way.
  uint32_t work(uint32_t next) {
    List statements;
    while (statements.size() < 8) statements.push_back(act(fresh_call()));
    return add(run_to(next, std::move(statements)));
  }

  uint32_t condition(uint32_t yes, uint32_t no) {
    switch (below(8)) {
      case 0:
        return condition(condition(yes, no), no);
      case 1:
        return condition(yes, condition(yes, no));
      default:
        return add(branch(compare(fresh_call(), Operator::greater, number(1)), yes, no));
    }
  }

  uint32_t sequence(uint32_t next, Targets targets, int levels) {
    for (uint32_t left = levels == 0 ? 0 : 1 + below(2); left > 0; --left)
      next = construct(work(next), targets, levels - 1);
    return work(next);
  }

  uint32_t loop(uint32_t next, int levels) {
    const uint32_t head = add({});
    const bool tests_first = below(2) == 0;
    const uint32_t again = tests_first ? add(run_to(head, {increment(1)})) : condition(head, next);
    const uint32_t body = sequence(again, {next, again}, levels);
    const uint32_t first = tests_first ? condition(body, next) : body;
    blocks_[head] = run_to(first, {});
    return head;
  }

  uint32_t choice(uint32_t next, Targets targets, int levels) {
    Block block{.test = fresh_call()};
    targets.on_break = next;
    uint32_t later = below(2) == 0 ? next : sequence(next, targets, levels);
    block.successors = {later};
    for (uint64_t value = 0; value < 3; ++value) {
      later = sequence(below(4) == 0 ? later : next, targets, levels);
      block.cases.push_back({value, later});
    }
    return add(std::move(block));
  }

  uint32_t construct(uint32_t next, Targets targets, int levels) {
    const uint32_t kind = below(9);
    if (kind < 2) return loop(next, levels);
    if (kind == 2) return choice(next, targets, levels);
    if (kind == 3 && targets.on_break != 0) return condition(work(targets.on_break), next);
    if (kind == 4 && targets.on_continue != 0) return condition(work(targets.on_continue), next);
    if (kind == 5) return condition(work(add(finish(fresh_call()))), next);
    const uint32_t otherwise = below(2) == 0 ? next : sequence(next, targets, levels);
    return condition(sequence(next, targets, levels), otherwise);
  }

  std::mt19937 random_;
  Blocks blocks_;
  uint64_t calls_ = 0;
};

TEST(Structure, RandomGraphsKeepTheirBehaviour) {
  for (uint32_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    checked(RandomGraph(seed).make());
    checked(RandomGraph(seed).make_guarded_loop());
  }
}

TEST(Structure, ProgramsWithNoGotoComeBackWithNone) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    EXPECT_EQ(count(checked(RandomProgram(seed).make(), 3), StatementKind::go_to), 0U);
  }
}

TEST(Structure, ARotatedCountingLoopBecomesFor) {
  for (const Operator op : {Operator::less, Operator::not_equal}) {
    const List body =
        checked({branch(compare(variable(1), Operator::less_equal, number(0)), 3, 1), run_to(2, {set(0, number(0))}),
                 branch(compare(variable(0), op, variable(1)), 2, 3, {act(call(1, variable(0))), increment(0)}),
                 finish(number(7))});
    ASSERT_EQ(body.size(), 2U);
    EXPECT_EQ(body[0].kind, StatementKind::for_loop);
    EXPECT_TRUE(c::equal(body[0].start, List{set(0, number(0))}));
    EXPECT_TRUE(c::equal(*body[0].value, compare(variable(0), Operator::less, variable(1))));
    EXPECT_TRUE(c::equal(body[0].step, List{increment(0)}));
  }
}

TEST(Structure, ATreeOfComparisonsBecomesASwitch) {
  const auto is = [](Operator op, int64_t value) { return compare(variable(0), op, number(value)); };
  const auto arm = [](uint64_t callee) { return run_to(8, {act(call(callee))}); };
  const List body = checked({branch(is(Operator::equal, 2), 4, 1), branch(is(Operator::greater, 2), 2, 3),
                             branch(is(Operator::equal, 5), 5, 7), branch(is(Operator::equal, -1), 6, 7), arm(1),
                             arm(2), arm(3), arm(4), finish(call(5))});
  EXPECT_EQ(count(body, StatementKind::case_label), 4U);
  EXPECT_EQ(count(body, StatementKind::if_else), 0U);
}

// Statements that are too many to copy.
List long_work(uint64_t callee) { return List(8, act(call(callee))); }

TEST(Structure, AJumpPastATestLeadsThroughItAgain) {
  const Expression failed = compare(variable(0), Operator::not_equal, number(0));
  const List body =
      checked({branch(compare(variable(1), Operator::greater, number(0)), 1, 2),
               branch(failed, 4, 2, {act(call(1)), act(call(2)), set(0, call(3))}), branch(failed, 4, 3),
               run_to(5, long_work(4)), run_to(5, long_work(5)), run_to(6, long_work(6)), finish(number(0))});
  EXPECT_EQ(count(body, StatementKind::go_to), 0U);
}

TEST(Structure, AJumpPastATestStaysIfTheValueChangesOnTheWay) {
  const Expression failed = compare(variable(0), Operator::not_equal, number(0));
  checked({branch(compare(variable(1), Operator::greater, number(0)), 1, 2),
           branch(failed, 7, 2, {act(call(1)), act(call(2)), set(0, call(3))}), branch(failed, 4, 3),
           run_to(5, long_work(4)), run_to(5, long_work(5)), run_to(6, long_work(6)), finish(number(0)),
           run_to(4, {set(0, number(0))})});
}

TEST(Structure, AnAssignmentJoinsAConditionToSpareAGoto) {
  const List body =
      checked({branch(compare(variable(1), Operator::greater, number(0)), 1, 3),
               branch(compare(variable(0), Operator::not_equal, number(0)), 2, 3, {set(0, call(1))}),
               run_to(4, long_work(2)), run_to(4, long_work(3)), run_to(5, long_work(4)), finish(number(0))});
  EXPECT_EQ(count(body, StatementKind::go_to), 0U);
  EXPECT_EQ(count(body, StatementKind::if_else), 1U);
}

TEST(Structure, ATestIsReturnedAsItIsWithItsOrigins) {
  Blocks blocks{branch(compare(variable(0), Operator::less, variable(1)), 1, 2), finish(number(0)), finish(number(1))};
  blocks[0].test_origins = {{1}};
  blocks[1].statements[0].origins = {{2}};
  blocks[2].statements[0].origins = {{3}};
  List body = checked(blocks);
  ASSERT_TRUE(c::equal(body, List{leave(compare(variable(0), Operator::greater_equal, variable(1)))}));
  std::ranges::sort(body[0].origins);
  EXPECT_EQ(body[0].origins, (std::vector<Address>{{1}, {2}, {3}}));
}

TEST(Structure, NegationRespectsNaN) {
  const Expression real{.kind = ExpressionKind::variable, .type = c::float_type(8)};
  const Expression less = compare(real, Operator::less, real);
  const Expression opposite = c::negated(compare(less, Operator::logical_and, compare(real, Operator::equal, real)));
  EXPECT_TRUE(c::equal(opposite, compare(c::make_unary(Operator::logical_not, c::bool_type(), less),
                                         Operator::logical_or, compare(real, Operator::not_equal, real))));
}

TEST(Structure, HugeGraphsNestOnlySoDeep) {
  constexpr uint32_t half = 5000;
  std::mt19937 random(1);
  // Nested branches, nested loops, one long condition, and a tangle.
  for (int shape = 0; shape < 4; ++shape) {
    Blocks blocks;
    for (uint32_t id = 0; id < 2 * half; ++id) {
      const Expression test = compare(call(id), Operator::less, number(5));
      const List work = shape == 2 ? List() : List{act(call(id))};
      const uint32_t mirror = 2 * half - 1 - id;
      const auto other = static_cast<uint32_t>(shape == 3 ? random() % (2 * half) : shape == 2 ? 2 * half + 1 : mirror);
      const bool is_straight = (shape == 0 && id >= half) || (shape == 1 && id < half);
      blocks.push_back(is_straight ? run_to(id + 1, work) : branch(test, id + 1, other, work));
    }
    blocks.push_back(finish(number(0)));
    blocks.push_back(finish(number(2)));
    EXPECT_LE(depth(checked(blocks, 1, 300)), 100U);
  }
}

}  // namespace
}  // namespace rea::native::structure
