#pragma once

// Questions about the tree, and ways to build it, that hold whatever made it.

#include <algorithm>
#include <concepts>
#include <span>
#include <type_traits>

#include "native/decompile/c/tree.h"

namespace rea::native::c {

Expression make_integer(Type type, uint64_t value);  // cut to the size of the type
Expression make_unary(Operator op, Type type, Expression operand);
Expression make_binary(Operator op, Type type, Expression left, Expression right);
Expression make_assign(Expression target, Expression value);
Expression make_cast(Type type, Expression operand);

// Visits an expression and then each part of it. The visitor may replace what it is given.
template <typename Node, typename Visit>
  requires std::same_as<std::remove_const_t<Node>, Expression>
void walk(Node& expression, const Visit& visit) {
  visit(expression);
  for (Node& operand : expression.operands) walk(operand, visit);
}

// Visits each statement of a list and then those inside it, in the order of the text.
template <typename List, typename Visit>
void walk_statements(List& statements, const Visit& visit) {
  for (auto& statement : statements) {
    visit(statement);
    for (auto* inner : {&statement.start, &statement.step, &statement.body, &statement.otherwise}) {
      walk_statements(*inner, visit);
    }
  }
}

// Visits every expression, and every part of one, in a list of statements.
template <typename List, typename Visit>
void walk_expressions(List& statements, const Visit& visit) {
  walk_statements(statements, [&](auto& statement) {
    if (statement.value) walk(*statement.value, visit);
  });
}

// Whether the expression or any part of it passes the test.
template <typename Test>
bool contains(const Expression& expression, const Test& test) {
  return test(expression) ||
         std::ranges::any_of(expression.operands, [&](const Expression& operand) { return contains(operand, test); });
}

// Alike in form and type. Origins, and marks that only guide the printer, do not count.
bool equal(const Expression& one, const Expression& other);
bool equal(const Statement& one, const Statement& other);
bool equal(std::span<const Statement> one, std::span<const Statement> other);
uint64_t hash(const Expression& expression);  // the same for those that are equal

// About how many tokens a reader is shown: the number of nodes, less the silent ones.
size_t size(const Expression& expression);
size_t size(std::span<const Statement> statements);

bool has_side_effects(const Expression& expression);
// Whether the value may depend on an object that a pointer can reach.
bool reads_memory(const Expression& expression);
// Whether a variable is named anywhere; and anywhere but as the whole target of a plain assignment.
bool mentions_variable(const Expression& expression, uint64_t variable);
bool reads_variable(const Expression& expression, uint64_t variable);
// Whether it, or a member or element of it, is assigned by name.
bool assigns_variable(const Expression& expression, uint64_t variable);

bool is_comparison(Operator op);
// Whether the value is always 0 or 1.
bool is_truth_value(const Expression& expression);
// The comparison that holds with the operands exchanged.
Operator mirrored(Operator comparison);
// A test that holds just when this one does not, with the same effects. `!(a < b)` stays so for floats.
Expression negated(Expression test);

// The number of an integer constant, extended by the sign of its type.
int64_t extended_value(const Expression& integer);

// Whether control never passes from this statement to the next: return, break, continue, goto or unreachable.
bool is_jump(const Statement& statement);
bool is_loop(const Statement& statement);

}  // namespace rea::native::c
