#pragma once

// Runs a control-flow graph, or statements, on a few integer variables, and records the calls that are made.

#include <array>
#include <map>
#include <stdexcept>

#include "native/decompile/c/algebra.h"
#include "native/decompile/structure/structure.h"

namespace rea::native::structure {

class Machine {
 public:
  static constexpr size_t variable_count = 4;
  using Trace = std::vector<int64_t>;

  explicit Machine(uint64_t seed) : state_(seed) {
    for (int64_t& variable : variables_) variable = next_input();
  }

  // A run that has not ended after this many steps is cut short.
  struct Outcome {
    Trace calls;
    bool has_ended = false;
  };

  Outcome run(const std::vector<Block>& blocks, size_t steps) {
    for (uint32_t at = 0; steps-- > 0;) {
      const Block& block = blocks[at];
      for (const c::Statement& statement : block.statements) {
        if (perform(statement)) return {trace_, true};
      }
      const int64_t value = block.test ? evaluate(*block.test) : 1;
      const auto found = std::ranges::find(
          block.cases, block.test ? c::make_integer(block.test->type, value).number : 0, &Case::value);
      at = found != block.cases.end() ? found->target : block.successors.at(block.cases.empty() && value == 0 ? 1 : 0);
    }
    return {trace_, false};
  }

  Outcome run(const std::vector<c::Statement>& body, size_t steps) {
    steps_ = steps;
    Flow flow = run_list(body);
    while (flow == Flow::seeking) {
      flow = run_list(body);
      if (sought_ && flow == Flow::onward) throw std::logic_error("a goto has no label");
    }
    if (flow == Flow::broke || flow == Flow::continued) throw std::logic_error("a jump is outside its construct");
    return {trace_, flow != Flow::exhausted};
  }

 private:
  enum class Flow : uint8_t { onward, broke, continued, seeking, ended, exhausted };

  int64_t next_input() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<int64_t>((state_ >> 33) % 8) - 2;
  }

  static int64_t convert(c::Type type, int64_t value) { return c::extended_value(c::make_integer(type, value)); }

  int64_t evaluate_binary(const c::Expression& expression) {
    using enum c::Operator;
    const c::Operator op = expression.op;
    const int64_t left = evaluate(expression.operands[0]);
    if (op == logical_and && left == 0) return 0;
    if (op == logical_or && left != 0) return 1;
    const int64_t right = evaluate(expression.operands[1]);
    if (op == comma) return right;
    const auto bytes = std::max<uint64_t>({4, expression.operands[0].type->size, expression.operands[1].type->size});
    const c::Type unsigned_type = c::integer_type(bytes, false);
    const bool is_unsigned =
        std::ranges::any_of(expression.operands, [&](const auto& one) { return one.type == unsigned_type; });
    const auto order =
        is_unsigned ? c::make_integer(unsigned_type, left).number <=> c::make_integer(unsigned_type, right).number
                    : left <=> right;
    switch (op) {
      case add:
        return convert(expression.type, left + right);
      case subtract:
        return convert(expression.type, left - right);
      case less:
        return order < 0;
      case less_equal:
        return order <= 0;
      case greater:
        return order > 0;
      case greater_equal:
        return order >= 0;
      case equal:
        return order == 0;
      case not_equal:
        return order != 0;
      case logical_and:
      case logical_or:
        return right != 0;
      default:
        throw std::logic_error("an unexpected operator");
    }
  }

  int64_t evaluate(const c::Expression& expression) {
    using enum c::ExpressionKind;
    const std::vector<c::Expression>& operands = expression.operands;
    switch (expression.kind) {
      case integer:
        return c::extended_value(expression);
      case variable:
        return convert(expression.type, variables_.at(expression.number));
      case cast:
        return convert(expression.type, evaluate(operands[0]));
      case unary:
        return evaluate(operands[0]) == 0;
      case binary:
        return evaluate_binary(expression);
      case conditional:
        return evaluate(operands[evaluate(operands[0]) != 0 ? 1 : 2]);
      case assign: {
        const int64_t value = evaluate(operands[1]);
        int64_t& target = variables_.at(operands[0].number);
        return target = convert(expression.type, value + (expression.op == c::Operator::add ? target : 0));
      }
      case call:
        trace_.push_back(static_cast<int64_t>(operands[0].number));
        trace_.push_back(evaluate(operands[1]));
        return next_input();
      default:
        throw std::logic_error("an unexpected expression");
    }
  }

  // Says whether the function has ended.
  bool perform(const c::Statement& statement) {
    const int64_t value = statement.value ? evaluate(*statement.value) : 0;
    if (statement.kind == c::StatementKind::expression) return false;
    if (statement.value) trace_.push_back(value);
    return true;
  }

  // While a label is sought, statements are entered but nothing is evaluated.
  Flow run_list(std::span<const c::Statement> list) {
    for (const c::Statement& statement : list) {
      if (const Flow flow = run_one(statement); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Flow run_loop(const c::Statement& loop) {
    const auto holds = [&] { return !loop.value || evaluate(*loop.value) != 0; };
    run_list(loop.start);
    if (!sought_ && loop.kind != c::StatementKind::do_loop && !holds()) return Flow::onward;
    do {
      const Flow flow = run_list(loop.body);
      if (flow == Flow::broke || (flow == Flow::onward && sought_)) return Flow::onward;
      if (flow != Flow::onward && flow != Flow::continued) return flow;
      if (loop.kind == c::StatementKind::for_loop) run_list(loop.step);
      if (steps_-- == 0) return Flow::exhausted;
    } while (holds());
    return Flow::onward;
  }

  Flow run_switch(const c::Statement& choice) {
    auto first = choice.body.begin();
    if (!sought_) {
      const int64_t value = evaluate(*choice.value);
      const auto find_case = [&](bool is_default) {
        return std::ranges::find_if(choice.body, [&](const c::Statement& one) {
          return one.kind == c::StatementKind::case_label && (one.value ? evaluate(*one.value) == value : is_default) &&
                 one.value.has_value() != is_default;
        });
      };
      first = find_case(false);
      if (first == choice.body.end()) first = find_case(true);
    }
    const Flow flow = run_list({first, choice.body.end()});
    return flow == Flow::broke ? Flow::onward : flow;
  }

  Flow run_one(const c::Statement& statement) {
    using enum c::StatementKind;
    if (c::is_loop(statement)) return run_loop(statement);
    if (statement.kind == switch_on) return run_switch(statement);
    if (statement.kind == if_else) {
      if (!sought_) return run_list(evaluate(*statement.value) != 0 ? statement.body : statement.otherwise);
      const Flow flow = run_list(statement.body);
      return flow == Flow::onward && sought_ ? run_list(statement.otherwise) : flow;
    }
    const std::pair name{statement.label, statement.label_copy};
    if (statement.kind == label && sought_ == name) sought_.reset();
    if (sought_ || statement.kind == label || statement.kind == case_label) return Flow::onward;
    if (statement.kind == break_out) return Flow::broke;
    if (statement.kind == continue_loop) return Flow::continued;
    if (statement.kind != go_to) return perform(statement) ? Flow::ended : Flow::onward;
    sought_ = name;
    return steps_-- == 0 ? Flow::exhausted : Flow::seeking;
  }

  uint64_t state_;
  std::array<int64_t, variable_count> variables_{};
  Trace trace_;
  size_t steps_ = 0;
  std::optional<std::pair<Address, uint32_t>> sought_;
};

}  // namespace rea::native::structure
