#include "native/decompile/ssa/double_words.h"

#include <algorithm>
#include <array>

#include "native/decompile/rules/rules.h"

namespace rea::native::ssa {
namespace {

constexpr int most_guesses = 400;
constexpr int deepest = 8;
constexpr size_t most_terms = 7;

struct Term {
  Value value;
  bool is_added;
};

struct Sum {
  boost::container::small_vector<Term, most_terms + 1> terms;
  uint64_t constant = 0;
};

// `left < right`, unsigned, which is added to an upper half or taken from it.
struct Carry {
  Value left, right;
  bool is_added;
};

bool is_bitwise(Value value) { return value->is(Op::bit_and) || value->is(Op::bit_or) || value->is(Op::bit_xor); }

void add_terms(Value value, bool is_added, Sum& sum) {
  if (value->is_constant()) {
    sum.constant += is_added ? value->immediate : -value->immediate;
  } else if ((value->is(Op::add) || value->is(Op::sub) || value->is(Op::neg)) && sum.terms.size() <= most_terms) {
    if (!value->is(Op::neg)) add_terms(value->in[0], is_added, sum);
    add_terms(value->in.back(), is_added == value->is(Op::add), sum);
  } else {
    sum.terms.push_back({value, is_added});
  }
}

class Widener {
 public:
  Widener(Graph& graph, Entries entries) : g_(graph), entries_(entries) {}

  // It need not be an operation.
  Value any(Halves halves, int depth = deepest) {
    if (depth <= 0 || --guesses_ < 0) return nullptr;
    if (Value found = operation(halves, depth)) return found;
    return belong_together(halves, depth) ? joined(g_, halves) : nullptr;
  }

  Value operation(Halves halves, int depth = deepest) {
    const auto [low, high] = halves;
    const bool is_upper = high->is(Op::extract) && high->immediate == 32 && high->in[0]->width == 64;
    if (is_upper && cut(low, deepest) == cut(g_.extract(high->in[0], 32), deepest)) return high->in[0];
    for (const auto find : {&Widener::shift, &Widener::product, &Widener::sum, &Widener::bitwise, &Widener::choice}) {
      if (Value found = (this->*find)(halves, depth - 1)) return found;
    }
    return nullptr;
  }

  // What is done to one half only.
  Value one_sided(Halves halves, int depth) {
    for (const bool is_low : {true, false}) {
      Value changed = is_low ? halves.low : halves.high;
      for (size_t side = 0; is_bitwise(changed) && side < 2; ++side) {
        Value same = g_.constant(changed->is(Op::bit_and) ? UINT64_MAX : 0, 32);
        const auto with = [&](Value own, Value other) { return is_low ? Halves{own, other} : Halves{other, own}; };
        if (Value found = both(changed->op, with(changed->in[side], is_low ? halves.high : halves.low),
                               with(changed->in[1 - side], same), depth))
          return found;
      }
    }
    return nullptr;
  }

 private:
  // A lower half, with every operation that can be done at that width done so.
  Value cut(Value low, int depth) {
    Value whole = low->is(Op::extract) && low->immediate == 0 ? low->in[0] : low;
    const bool can = is_bitwise(whole) || (whole->op >= Op::add && whole->op <= Op::mul) || whole->is(Op::neg);
    if (!can || depth == 0 || --guesses_ < 0) return low;
    Operands operands = whole->in;
    for (Value& operand : operands) operand = cut(g_.extract(operand, 32), depth - 1);
    const bool commutes = operands.size() == 2 && !whole->is(Op::sub);
    if (commutes && operands[0]->id > operands[1]->id) std::swap(operands[0], operands[1]);
    return g_.make(whole->op, 32, std::move(operands));
  }

  bool belong_together(Halves halves, int depth) {
    const auto [low, high] = halves;
    if (high->equals(0) || (high->is_constant() && low->is_constant()) || high == g_.with(Op::ashr, low, 31))
      return true;
    if (low->op != high->op || low == high) return false;
    const auto [first, second] = in_order(g_.byte_order, low, high);
    if (low->is(Op::load)) return g_.with(Op::add, first->in[0], 4) == second->in[0];
    const bool are_next = first->immediate + 1 == second->immediate;
    if (low->is(Op::entry)) return entries_ == Entries::may_pair && are_next;
    if (low->is(Op::result)) return low->in == high->in && are_next;
    for (size_t place = 0; low->is(Op::phi) && low->block == high->block && place < low->in.size(); ++place) {
      if (any({low->in[place], high->in[place]}, std::min(depth - 1, 2)) != nullptr) return true;
    }
    return false;
  }

  Value both(Op op, Halves left, Halves right, int depth) {
    const auto operand = [&](Halves halves) {
      Value found = any(halves, depth);
      return found != nullptr || depth <= 0 || guesses_ < 0 ? found : one_sided(halves, depth - 1);
    };
    Value first = operand(left);
    Value second = first != nullptr ? operand(right) : nullptr;
    return second != nullptr ? g_.apply(op, first, second) : nullptr;
  }

  // One half is two shifts, of which one brings in the bits that the other half loses.
  Value shift(Halves halves, int depth) {
    for (const bool is_left : {true, false}) {
      Value mixed = is_left ? halves.high : halves.low;
      for (size_t side = 0; (mixed->is(Op::bit_or) || mixed->is(Op::add)) && side < 2; ++side) {
        const std::optional<unsigned> up = rules::left_shift(*mixed->in[side]);
        Value down = mixed->in[1 - side];
        if (!up || !down->is_by_constant(Op::lshr) || *up + down->number() != 32) continue;
        const Halves source{down->in[0], mixed->in[side]->in[0]};
        const Op op = is_left ? Op::shl : halves.high->is(Op::ashr) ? Op::ashr : Op::lshr;
        const uint64_t count = is_left ? *up : down->number();
        if (g_.with(op, is_left ? source.low : source.high, count) != (is_left ? halves.low : halves.high)) continue;
        if (Value whole = any(source, depth)) return g_.with(op, whole, count);
      }
    }
    return nullptr;
  }

  // The upper half of the lower halves' product, plus each lower half times the other upper one.
  Value product(Halves halves, int depth) {
    if (!halves.low->is(Op::mul)) return nullptr;
    const Operands& lows = halves.low->in;
    const auto is_upper = [&](Value value, Op op) {
      return value->is(op) && std::ranges::is_permutation(value->in, lows);
    };
    if (is_upper(halves.high, Op::smul_high))
      return g_.apply(Op::mul, g_.extend(Op::sext, lows[0], 64), g_.extend(Op::sext, lows[1], 64));
    Sum rest;
    add_terms(halves.high, true, rest);
    std::array<Value, 2> highs{};
    size_t uppers = 0;
    for (const auto& [value, is_added] : rest.terms) {
      uppers += is_added && is_upper(value, Op::umul_high) ? 1 : 0;
      for (size_t place = 0; is_added && value->is(Op::mul) && place < 4; ++place) {
        if (value->in[place / 2] != lows[place % 2] || highs[1 - place % 2] != nullptr) continue;
        highs[1 - place % 2] = value->in[1 - place / 2];
        break;
      }
    }
    const size_t crossed = 2 - std::ranges::count(highs, nullptr);
    if (uppers != 1 || rest.constant != 0 || rest.terms.size() != 1 + crossed) return nullptr;
    std::ranges::replace(highs, Value(), g_.constant(0, 32));
    return both(Op::mul, {lows[0], highs[0]}, {lows[1], highs[1]}, depth);
  }

  // What it leaves over is added to `constant`.
  std::optional<Carry> carry_of(Term term, uint64_t& constant) {
    if (!term.value->is_extension() || term.value->in[0]->width != 1) return std::nullopt;
    Value test = term.value->in[0];
    bool is_added = term.is_added == term.value->is(Op::zext);
    if (test->is(Op::ule) || test->is(Op::eq)) {
      constant += is_added ? 1 : UINT64_MAX;
      is_added = !is_added;
      test = g_.invert(test);
    }
    if ((!test->is(Op::ult) && !test->is(Op::ne)) || test->in[0]->width != 32) return std::nullopt;
    if (test->is(Op::ult) || test->in[1]->equals(UINT64_MAX)) return Carry{test->in[0], test->in[1], is_added};
    return test->in[1]->equals(0) ? std::optional(Carry{test->in[1], test->in[0], is_added}) : std::nullopt;
  }

  // Tries each way to share the terms of an upper half between the two operands.
  Value share(Op op, Value left, Value right, const Sum& rest, int depth) {
    for (unsigned chosen = 0; chosen < 2U << rest.terms.size() && guesses_ > 0; ++chosen) {
      std::array highs{g_.constant(0, 32), g_.constant(0, 32)};
      for (size_t place = 0; place <= rest.terms.size(); ++place) {
        const Term term = place < rest.terms.size() ? rest.terms[place] : Term{g_.constant(rest.constant, 32), true};
        const size_t side = chosen >> place & 1;
        highs[side] =
            g_.apply(term.is_added == (side == 0 || op == Op::add) ? Op::add : Op::sub, highs[side], term.value);
      }
      if (Value found = both(op, {left, highs[0]}, {right, highs[1]}, depth)) return found;
    }
    return nullptr;
  }

  Value sum(Halves halves, int depth) {
    Sum all;
    add_terms(halves.high, true, all);
    for (size_t place = 0; all.terms.size() <= most_terms && place < all.terms.size(); ++place) {
      Sum rest = all;
      const std::optional<Carry> carry = carry_of(all.terms[place], rest.constant);
      if (!carry) continue;
      rest.terms.erase(rest.terms.begin() + static_cast<ptrdiff_t>(place));
      Value difference = g_.apply(Op::sub, carry->left, carry->right);
      Value found = nullptr;
      if (carry->is_added && halves.low == carry->left) found = share(Op::add, carry->right, difference, rest, depth);
      if (!carry->is_added && (halves.low == difference || halves.low == carry->right))
        found = share(Op::sub, carry->left, halves.low == difference ? carry->right : difference, rest, depth);
      if (found != nullptr) return found;
    }
    return nullptr;
  }

  Value bitwise(Halves halves, int depth) {
    const auto [low, high] = halves;
    if (low->op != high->op) return nullptr;
    if (Value inverse = low->is(Op::bit_not) ? any({low->in[0], high->in[0]}, depth) : nullptr)
      return g_.invert(inverse);
    for (size_t side = 0; is_bitwise(low) && side < 2; ++side) {
      if (Value found = both(low->op, {low->in[0], high->in[side]}, {low->in[1], high->in[1 - side]}, depth))
        return found;
    }
    return nullptr;
  }

  Value choice(Halves halves, int depth) {
    const auto [low, high] = halves;
    if (!low->is(Op::select) || !high->is(Op::select) || low->in[0] != high->in[0]) return nullptr;
    Value yes = any({low->in[1], high->in[1]}, depth);
    Value no = yes != nullptr ? any({low->in[2], high->in[2]}, depth) : nullptr;
    return no != nullptr ? g_.select(low->in[0], yes, no) : nullptr;
  }

  Graph& g_;
  Entries entries_;
  int guesses_ = most_guesses;
};

// A test that is made of comparisons of two pairs of words is judged by what it gives for each order of each pair.
class Lexical {
 public:
  struct Pair {
    Value left, right;
    bool is_signed = false;
    bool is_unsigned = false;
  };

  bool collect(Value test, int depth = 4) {
    if (test->is_constant()) return true;
    if (is_bitwise(test) || test->is(Op::bit_not) || test->is(Op::select))
      return depth != 0 && std::ranges::all_of(test->in, [&](Value part) { return collect(part, depth - 1); });
    if (test->op < Op::eq || test->op > Op::sle || test->in[0]->width != 32) return false;
    if (place_of(test) == pairs.size()) pairs.push_back({test->in[0], test->in[1]});
    pairs[place_of(test)].is_signed |= test->op >= Op::slt;
    pairs[place_of(test)].is_unsigned |= test->is(Op::ult) || test->is(Op::ule);
    return pairs.size() <= 2;
  }

  // Each order is negative, zero or positive.
  bool holds(Value test, std::array<int, 2> orders) const {
    const auto part = [&](size_t place) { return holds(test->in[place], orders); };
    if (test->is_constant()) return test->immediate != 0;
    if (test->is(Op::bit_not)) return !part(0);
    if (test->is(Op::select)) return part(part(0) ? 1 : 2);
    if (is_bitwise(test))
      return test->is(Op::bit_xor) ? part(0) != part(1) : part(0) == test->is(Op::bit_and) ? part(1) : part(0);
    return is_met(test->op, orders[place_of(test)] * (test->in[0] == pairs[place_of(test)].left ? 1 : -1));
  }

  static bool is_met(Op op, int order) {
    return order == 0 ? op == Op::eq || op == Op::ule || op == Op::sle : op == Op::ne || (op != Op::eq && order < 0);
  }

  boost::container::small_vector<Pair, 3> pairs;

 private:
  size_t place_of(Value test) const {
    const auto compares = [&](const Pair& pair) {
      return std::ranges::is_permutation(test->in, std::array{pair.left, pair.right});
    };
    return std::ranges::find_if(pairs, compares) - pairs.begin();
  }
};

// With the pair at `upper` as the upper halves, and the other as it is or `crossed`.
Value compare_as(Graph& graph, Widener& widener, const Lexical& lexical, Value test, size_t upper, bool crossed) {
  const Lexical::Pair& highs = lexical.pairs[upper];
  const Lexical::Pair& lows = lexical.pairs[1 - upper];
  if (lows.is_signed || (highs.is_signed && highs.is_unsigned)) return nullptr;
  for (const Op op : {Op::eq, highs.is_signed ? Op::slt : Op::ult, highs.is_signed ? Op::sle : Op::ule}) {
    int agreed = 0;
    for (int row = 0; row < 9; ++row) {
      const std::array orders{row / 3 - 1, row % 3 - 1};
      const int order = orders[upper] != 0 ? orders[upper] : orders[1 - upper] * (crossed ? -1 : 1);
      agreed += lexical.holds(test, orders) == Lexical::is_met(op, order) ? 1 : 0;
    }
    Value left = agreed % 9 == 0 ? widener.any({crossed ? lows.right : lows.left, highs.left}) : nullptr;
    Value right = left != nullptr ? widener.any({crossed ? lows.left : lows.right, highs.right}) : nullptr;
    if (right != nullptr)
      return agreed == 9 ? graph.apply(op, left, right) : graph.invert(graph.apply(op, left, right));
  }
  return nullptr;
}

}  // namespace

Value whole_of(Graph& graph, Halves halves, Entries entries, bool known) {
  Widener widener(graph, entries);
  Value found = widener.operation(halves);
  return found != nullptr || !known ? found : widener.one_sided(halves, deepest);
}

Value whole_comparison(Graph& graph, Value test, Entries entries) {
  Widener widener(graph, entries);
  if ((test->is(Op::eq) || test->is(Op::ne)) && test->in[0]->is(Op::bit_or) && test->in[0]->width == 32 &&
      test->in[1]->equals(0)) {
    const Operands& words = test->in[0]->in;
    // Two parameters that are tested together may be two flags.
    for (size_t side = 0; side < 2 && !words[0]->is(Op::entry); ++side) {
      if (Value whole = whole_of(graph, {words[side], words[1 - side]}, entries)) return graph.with(test->op, whole, 0);
    }
  }
  Lexical lexical;
  if (test->width != 1 || !lexical.collect(test) || lexical.pairs.size() != 2) return nullptr;
  for (size_t way = 0; way < 4; ++way) {
    Value found = compare_as(graph, widener, lexical, test, way / 2, way % 2 != 0);
    const auto is_joined = [](Value operand) { return operand->is(Op::insert) || operand->is_extension(); };
    // Two equalities are as often of two things.
    const bool is_doubtful =
        found != nullptr && (found->is(Op::eq) || found->is(Op::ne)) && std::ranges::any_of(found->in, is_joined);
    if (found != nullptr && !is_doubtful) return found;
  }
  return nullptr;
}

}  // namespace rea::native::ssa
