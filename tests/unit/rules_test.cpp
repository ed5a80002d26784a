// Random formulas must have the same value after the rewrite rules as before them.

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>

#include "native/decompile/ssa/graph.h"
#include "native/ir/evaluate.h"

namespace rea::native::ssa {
namespace {

constexpr std::array<Width, 5> widths{1, 8, 16, 32, 64};

// Makes each node twice: as it is given, and through the rules.
class Formulas {
 public:
  struct Pair {
    Value plain, rewritten;
  };

  explicit Formulas(uint64_t seed) : random_(seed) {}

  uint64_t number(Width width) {
    const uint64_t power = uint64_t{1} << below(width);
    const std::array<uint64_t, 9> kinds{0, 1, below(9), power, power - 1, -power, -below(9), width - 1U, random_()};
    return kinds[below(kinds.size())] & ones(width);
  }

  Pair make(Op op, Width width, std::initializer_list<Pair> operands = {}, uint64_t immediate = 0) {
    Operands plain, rewritten;
    for (const Pair& operand : operands) {
      plain.push_back(operand.plain);
      rewritten.push_back(operand.rewritten);
    }
    return {graph_.pin(nullptr, op, width, plain, immediate), graph_.make(op, width, rewritten, immediate)};
  }
  Pair literal(uint64_t value, Width width) { return make(Op::constant, width, {}, value & ones(width)); }

  // Parts are used again, since most rules need the same value twice.
  Pair any(Width width, int depth) {
    std::vector<Pair>& made = made_[width];
    if (!made.empty() && below(3) == 0) return made[below(made.size())];
    if (depth == 0) return below(2) == 0 ? literal(number(width), width) : make(Op::entry, width, {}, below(2));
    const Pair result = width == 1 ? test(depth - 1) : operation(width, depth - 1);
    return made_[width].emplace_back(result);
  }

  void expect_same(Pair formula, int trials = 12) {
    for (int trial = 0; trial < trials; ++trial) {
      values_.clear();
      const ir::Word expected = evaluate(formula.plain);
      const ir::Word found = evaluate(formula.rewritten);
      if (!expected.is_specified) continue;
      ASSERT_TRUE(found.is_specified && found.bits == expected.bits)
          << text(formula.plain) << "\n=> " << text(formula.rewritten);
    }
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  // Most often a lane, but any byte.
  uint64_t place(Width part, Width whole) {
    return below(3) == 0 ? 8 * below((whole - part) / 8 + 1) : part * below(whole / part);
  }
  Op among(std::initializer_list<Op> ops) { return ops.begin()[below(ops.size())]; }
  Pair second(Width width, int depth) { return below(2) == 0 ? literal(number(width), width) : any(width, depth); }

  Pair test(int depth) {
    using enum Op;
    const Width width = widths[1 + below(4)];
    const uint64_t kind = below(8);
    if (kind == 0) return make(bit_not, 1, {any(1, depth)});
    if (kind == 1) return make(extract, 1, {any(width, depth)}, below(width));
    if (kind == 2) return make(Op::select, 1, {any(1, depth), second(1, depth), second(1, depth)});
    if (kind < 6) return make(among({bit_and, bit_or, bit_xor}), 1, {any(1, depth), any(1, depth)});
    return make(among({eq, ne, ult, ule, slt, sle}), 1, {any(width, depth / 2), second(width, depth / 2)});
  }

  Pair operation(Width width, int depth) {
    using enum Op;
    const Width other = widths[below(widths.size())];
    const uint64_t kind = below(12);
    if (kind < 2 && other < width) return make(among({Op::zext, Op::sext}), width, {any(other, depth)});
    if (kind < 3 && other > width) return make(extract, width, {any(other, depth)}, place(width, other));
    if (kind == 3 && other < width && other > 1)
      return make(insert, width, {any(width, depth), any(other, depth)}, place(other, width));
    if (kind == 4) return make(Op::select, width, {any(1, depth), second(width, depth), second(width, depth)});
    if (kind == 5) return make(among({neg, bit_not}), width, {any(width, depth)});
    if (kind < 8)
      return make(among({shl, lshr, ashr, rotl, rotr}), width,
                  {any(width, depth), below(4) == 0 ? any(8, depth) : literal(8 * below(width / 8) + below(2) * 7, 8)});
    return make(among({add, add, sub, sub, mul, bit_and, bit_and, bit_or, bit_xor, udiv, sdiv, umul_high}), width,
                {any(width, depth), second(width, depth)});
  }

  ir::Word evaluate(Value node) {
    const auto key = node->is(Op::entry) ? graph_.make(Op::entry, node->width, {}, node->immediate) : node;
    if (const auto known = values_.find(key); known != values_.end()) return known->second;
    std::vector<ir::Word> operands;
    for (Value operand : node->in) operands.push_back(evaluate(operand));
    return values_[key] = node->is(Op::entry) ? ir::Word{number(node->width), node->width}
                                              : ir::evaluate(node->op, node->width, node->immediate, operands);
  }

  static std::string text(Value node) {
    std::string line =
        std::string(ir::info(node->op).name) + std::to_string(node->width) + '[' + hex(node->immediate) + ']';
    for (Value operand : node->in) line += (operand == node->in[0] && line.ends_with(']') ? "(" : ", ") + text(operand);
    return node->in.empty() ? line : line + ')';
  }

  std::mt19937_64 random_;
  Graph graph_{64, {}};
  std::map<Width, std::vector<Pair>> made_;
  std::map<Value, ir::Word> values_;
};

TEST(Rules, KeepTheValueOfRandomFormulas) {
  const char* const more = std::getenv("REA_TEST_FORMULAS");
  for (uint64_t seed = 0; seed < (more != nullptr ? std::stoull(more) : 10000) && !HasFailure(); ++seed) {
    Formulas formulas(seed);
    for (const Width width : widths) formulas.expect_same(formulas.any(width, 2 + static_cast<int>(seed % 3)));
  }
}

TEST(Rules, FindADivisionOnlyWhereTheProductIsExact) {
  unsigned found = 0;
  for (uint64_t divisor = 3; divisor < 200; ++divisor) {
    for (unsigned shift = 8; shift < 16; ++shift) {
      const uint64_t factor = (uint64_t{1} << shift) / divisor + 1;
      bool is_exact = true;
      for (uint64_t x = 0; x < 256; ++x) is_exact &= x * factor >> shift == x / divisor;
      Formulas formulas(divisor);
      const auto wide = formulas.make(Op::zext, 32, {formulas.make(Op::entry, 8)});
      const auto product = formulas.make(Op::mul, 32, {wide, formulas.literal(factor, 32)});
      Value result = formulas.make(Op::lshr, 32, {product, formulas.literal(shift, 32)}).rewritten;
      const bool divides =
          result->is(Op::zext) && result->in[0]->is_by_constant(Op::udiv) && result->in[0]->number() == divisor;
      EXPECT_TRUE(is_exact || !divides) << divisor << " by " << shift;
      found += divides ? 1 : 0;
    }
  }
  EXPECT_GT(found, 200U);
}

}  // namespace
}  // namespace rea::native::ssa
