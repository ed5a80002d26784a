#pragma once

// Local rewrites of floating nodes. The forms that they lead to:
//   a constant or a symbol is the second operand, and the outermost term of a sum
//   x - 1 is x + -1, and x << 3 is x * 8
//   a comparison is never inverted if it has an opposite

#include <span>
#include <string_view>
#include <vector>

#include "native/decompile/ssa/graph.h"

namespace rea::native::rules {

using namespace ssa;

struct Rule {
  std::string_view name;
  std::vector<Op> operations;
  // An equal value, or null. The node is not yet in the graph.
  Value (*rewrite)(Graph& graph, const Node& node);
};

std::vector<Rule> arithmetic_rules();
std::vector<Rule> bit_rules();
std::vector<Rule> width_rules();
std::vector<Rule> comparison_rules();
std::vector<Rule> logic_rules();
std::vector<Rule> division_rules();
std::vector<Rule> float_rules();

// The result of the first rule that applies, or null.
Value apply(const RuleSet& set, Graph& graph, const Node& node);

// By how much a node shifts its first operand left, if it is a product with a power of two.
std::optional<unsigned> left_shift(const Node& node);

}  // namespace rea::native::rules
