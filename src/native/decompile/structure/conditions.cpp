#include "native/decompile/structure/conditions.h"

#include "native/decompile/c/algebra.h"

namespace rea::native::structure {
namespace {

using c::Expression;
using c::ExpressionKind;
using c::Operator;

constexpr uint32_t most_terms = 24;
constexpr size_t most_statements_in_test = 2;
constexpr size_t largest_statements_in_test = 30;

bool is_whole(c::Type type) { return type->is_scalar() && !type->is(c::TypeKind::floating); }

// Keeps chains leaning left, as C reads them with no brackets.
Expression chain(Operator op, Expression left, Expression right) {
  if (right.op == op) {
    left = chain(op, std::move(left), std::move(right.operands[0]));
    return chain(op, std::move(left), std::move(right.operands[1]));
  }
  const c::Type type = op == Operator::comma ? right.type : c::bool_type();
  return c::make_binary(op, type, std::move(left), std::move(right));
}

bool fits_in_test(const Node& node) {
  return node.statements.size() <= most_statements_in_test && c::size(node.statements) <= largest_statements_in_test &&
         std::ranges::all_of(node.statements, [](const c::Statement& statement) {
           return statement.value && statement.value->is(ExpressionKind::assign);
         });
}

bool join_with_follower(Graph& graph, NodeId id, const std::vector<bool>& awkward) {
  Node& first = graph[id];
  for (size_t onward = 0; onward < 2; ++onward) {
    Node& second = graph[first.edges[onward].to];
    const NodeId shared = first.edges[1 - onward].to;
    if (&second == &first || second.entries != 1 || !second.is_branch()) continue;
    const size_t also = second.edges[0].to == shared ? 0 : 1;
    if (second.edges[also].to != shared || first.terms + second.terms > most_terms) continue;
    if (!second.statements.empty() && (awkward.empty() || !awkward[shared] || !fits_in_test(second))) continue;

    prepend_to_test(std::move(second.statements), *second.test, second.test_origins);
    first.test = chain(Operator::logical_or, test_for(std::move(*first.test), 1 - onward),
                       test_for(std::move(*second.test), also));
    if (onward == 0) std::swap(first.edges[0], first.edges[1]);
    add_origins(first.edges[0].origins, second.edges[also].origins);
    add_origins(first.test_origins, second.test_origins);
    first.edges[1] = std::move(second.edges[1 - also]);
    first.terms += second.terms;
    --graph[shared].entries;
    second = {};
    return true;
  }
  return false;
}

}  // namespace

std::optional<Shifted> as_shifted(const Expression& value, uint64_t bytes) {
  if (!is_whole(value.type) || value.type->size > bytes) return std::nullopt;
  Shifted shifted{&value, bytes};
  while (shifted.subject->type->size == bytes && shifted.subject->type->is(c::TypeKind::integer)) {
    const Expression& outer = *shifted.subject;
    const bool is_sum = outer.is(ExpressionKind::binary) &&
                        (outer.op == Operator::add || outer.op == Operator::subtract) &&
                        outer.operands[1].is(ExpressionKind::integer);
    if (!is_sum && !outer.is(ExpressionKind::cast)) break;
    const Expression& inner = outer.operands[0];
    if (!inner.type->is(c::TypeKind::integer) || inner.type->size > bytes) break;
    if (is_sum) {
      const auto amount = static_cast<uint64_t>(c::extended_value(outer.operands[1]));
      shifted.offset += outer.op == Operator::add ? amount : -amount;
    }
    shifted.subject = &inner;
  }
  return shifted;
}

bool is_widening(const Expression& value) {
  if (!value.is(ExpressionKind::cast) || !value.type->is(c::TypeKind::integer)) return false;
  const c::Type from = value.operands[0].type;
  return from->is(c::TypeKind::integer) && from->size < value.type->size && (value.type->is_signed || !from->is_signed);
}

bool can_hold(c::Type type, const Expression& constant) {
  const int64_t value = c::extended_value(constant);
  return c::extended_value(c::make_integer(type, value)) == value && (value >= 0 || constant.type->is_signed);
}

std::optional<RangeTest> as_range_test(const Expression& test) {
  if (!c::is_comparison(test.op)) return std::nullopt;
  const bool is_mirrored = test.operands[0].is(ExpressionKind::integer);
  const Expression& written = test.operands[is_mirrored ? 1 : 0];
  const Expression& number = test.operands[is_mirrored ? 0 : 1];
  if (!number.is(ExpressionKind::integer)) return std::nullopt;
  // `(long)n > 0` is `n > 0`.
  const bool narrows = is_widening(written) && written.type->is_signed == number.type->is_signed &&
                       can_hold(written.operands[0].type, number);
  const Expression& value = narrows ? written.operands[0] : written;
  const Expression constant = c::make_integer(narrows ? value.type : number.type, c::extended_value(number));
  const auto bytes = std::max<uint64_t>({4, value.type->size, constant.type->size});
  const std::optional<Shifted> shifted = as_shifted(value, bytes);
  if (!shifted) return std::nullopt;

  const auto makes_unsigned = [&](c::Type type) { return type->size == bytes && !type->is_signed; };
  const uint64_t mask = shifted->mask();
  const uint64_t least = makes_unsigned(value.type) || makes_unsigned(constant.type) ? 0 : mask / 2 + 1;
  const uint64_t most = (least - 1) & mask;
  const uint64_t bound = static_cast<uint64_t>(c::extended_value(constant)) & mask;
  const auto between = [&](uint64_t first, uint64_t last) {
    return RangeTest{*shifted, (first - shifted->offset) & mask, (last - shifted->offset) & mask};
  };
  switch (is_mirrored ? c::mirrored(test.op) : test.op) {
    case Operator::equal:
      return between(bound, bound);
    case Operator::not_equal:
      return between(bound + 1, bound - 1);
    case Operator::less:
      return bound == least ? std::nullopt : std::optional(between(least, bound - 1));
    case Operator::less_equal:
      return bound == most ? std::nullopt : std::optional(between(least, bound));
    case Operator::greater:
      return bound == most ? std::nullopt : std::optional(between(bound + 1, most));
    default:
      return bound == least ? std::nullopt : std::optional(between(bound, most));
  }
}

bool is_same_test(const Expression& one, const Expression& other) {
  if (c::equal(one, other)) return true;
  if (!c::is_comparison(one.op) || !c::is_comparison(other.op)) return false;
  if (one.op == c::mirrored(other.op) && c::equal(one.operands[0], other.operands[1]) &&
      c::equal(one.operands[1], other.operands[0])) {
    return true;
  }
  const auto left = as_range_test(one), right = as_range_test(other);
  return left && right && left->first == right->first && left->last == right->last &&
         left->value.bytes == right->value.bytes && c::equal(*left->value.subject, *right->value.subject);
}

Expression test_for(Expression test, size_t edge) { return edge == 0 ? std::move(test) : c::negated(std::move(test)); }

bool embed_assignment(c::Statement& statement, Expression& test) {
  if (statement.kind != c::StatementKind::expression || !statement.value->is(ExpressionKind::assign)) return false;
  const Expression& target = statement.value->operands[0];
  if (!target.is(ExpressionKind::variable)) return false;
  // Down to what is evaluated before all else.
  const auto leads = [](const Expression& part) {
    if (part.is(ExpressionKind::cast) || part.op == Operator::logical_not) return true;
    return part.is(ExpressionKind::binary) && (part.op == Operator::logical_and || part.op == Operator::logical_or ||
                                               part.operands[1].is(ExpressionKind::integer));
  };
  Expression* first = &test;
  while (leads(*first)) first = first->operands.data();
  if (!c::equal(*first, target)) return false;
  *first = std::move(*statement.value);
  return true;
}

c::Statement in_sequence(std::vector<c::Statement> statements) {
  c::Statement all = std::move(statements[0]);
  for (c::Statement& next : std::span(statements).subspan(1)) {
    all.value = chain(Operator::comma, std::move(*all.value), std::move(*next.value));
    add_origins(all.origins, next.origins);
  }
  return all;
}

void prepend_to_test(std::vector<c::Statement> statements, Expression& test, std::vector<Address>& origins) {
  if (!statements.empty() && embed_assignment(statements.back(), test)) {
    add_origins(origins, statements.back().origins);
    statements.pop_back();
  }
  if (statements.empty()) return;
  c::Statement before = in_sequence(std::move(statements));
  add_origins(origins, before.origins);
  test = chain(Operator::comma, std::move(*before.value), std::move(test));
}

bool join_conditions(Graph& graph, const std::vector<bool>& awkward) {
  bool has_changed = false;
  for (auto id = static_cast<NodeId>(graph.size()); id-- > 0;) {
    while (graph[id].is_branch() && join_with_follower(graph, id, awkward)) has_changed = true;
  }
  if (has_changed) normalise(graph);
  return has_changed;
}

}  // namespace rea::native::structure
