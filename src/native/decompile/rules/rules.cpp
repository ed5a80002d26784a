#include "native/decompile/rules/rules.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "base/text.h"

namespace rea::native {
namespace {

constexpr auto first_rule = static_cast<size_t>(Pass::count);
constexpr std::array<std::string_view, first_rule> pass_names{
    "narrow", "merge-tests", "thread-constants", "copy-returns", "inlined-copies", "join-pairs", "arithmetic-routines"};

struct Catalogue {
  std::vector<rules::Rule> all;
  std::array<std::vector<size_t>, ir::op_table.size()> by_operation;
};

const Catalogue& catalogue() {
  using namespace rules;
  static const Catalogue made = [] {
    Catalogue table;
    for (const auto group :
         {arithmetic_rules, bit_rules, width_rules, comparison_rules, logic_rules, division_rules, float_rules}) {
      for (Rule& rule : group()) {
        for (const Op op : rule.operations) table.by_operation[static_cast<size_t>(op)].push_back(table.all.size());
        table.all.push_back(std::move(rule));
      }
    }
    return table;
  }();
  return made;
}

}  // namespace

std::vector<std::string_view> RuleSet::names() {
  std::vector<std::string_view> names(pass_names.begin(), pass_names.end());
  for (const rules::Rule& rule : catalogue().all) names.push_back(rule.name);
  return names;
}

RuleSet RuleSet::without(std::span<const std::string> names) {
  const std::vector<std::string_view> known = RuleSet::names();
  RuleSet set;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end()) {
      throw Error(ErrorCode::invalid_request, "no rule is named " + in_quotes(name),
                  "The rules are " + joined(std::vector<std::string>(known.begin(), known.end()), ", ") + ".");
    }
    set.off_.set(found - known.begin());
  }
  return set;
}

ssa::Value rules::apply(const RuleSet& set, Graph& graph, const Node& node) {
  const Catalogue& table = catalogue();
  for (const size_t rule : table.by_operation[static_cast<size_t>(node.op)]) {
    if (Value result = set.has(first_rule + rule) ? table.all[rule].rewrite(graph, node) : nullptr) return result;
  }
  return nullptr;
}

std::optional<unsigned> rules::left_shift(const Node& node) {
  if (!node.is_by_constant(Op::mul) || !std::has_single_bit(node.number())) return std::nullopt;
  return std::countr_zero(node.number());
}

}  // namespace rea::native
