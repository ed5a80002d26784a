#pragma once

// Questions about values and types, and ways to build them.

#include <algorithm>
#include <concepts>
#include <type_traits>

#include "bytecode/method.h"

namespace rea::bytecode {

// Visits a value and then each part of it. The visitor may replace what it is given.
template <typename Node, typename Visit>
  requires std::same_as<std::remove_const_t<Node>, Value>
void walk(Node& value, const Visit& visit) {
  visit(value);
  for (Node& operand : value.operands) walk(operand, visit);
}

template <typename Test>
bool contains(const Value& value, const Test& test) {
  return test(value) || std::ranges::any_of(value.operands, [&](const Value& part) { return contains(part, test); });
}

// These move their operands, where a braced list would copy them.
Value unary(Op op, Type type, Value operand);
Value binary(Op op, Type type, Value left, Value right);
Value assignment(Value place, Value value);
Value selection(Value test, Value one, Value other);
// Puts an operand in the place of the whole.
void keep_operand(Value& value, size_t operand);

// Their operands apart.
bool is_same_node(const Value& one, const Value& other);
bool equal(const Value& one, const Value& other);
size_t size(const Value& value);
Effect effect_of(const Value& value);

bool is_variable(const Value& value, uint64_t variable);
bool is_number(const Value& value, int64_t number);
bool is_literal(const Value& value);
bool is_comparison(Op op);
// Whether a comparison holds where the difference of its operands has this sign.
bool holds(Op comparison, int64_t sign);
bool is_arithmetic(Op op);
bool is_store(const Value& value);
bool is_plain_assignment(const Value& value);
// The variable, if the value is a plain assignment to one.
std::optional<uint32_t> assigned_variable(const Value& value);
size_t count_mentions(const Value& value, uint64_t variable);
bool stores_to(const Value& value, uint64_t variable);
// Whether it calls a method or function whose name, less its class, is this.
bool calls(const Value& value, std::string_view name);
// The object of a method or field, less any taking of its address and any implicit cast.
const Value& receiver(const Value& value);

// Starts the name of the type of a switch on a string, whose `enumerators` are the texts of its cases.
inline constexpr std::string_view string_cases = "case of string ";

bool is_integer(Kind kind);
bool is_float(Kind kind);
bool is_unsigned(Kind kind);
unsigned bits_of(Kind kind);  // of an integer
std::string type_name(const Type& type, Style style);
Type type_named(std::string name, Style style);
// Unknown unless the name of the pointer's type tells.
Type pointed_to(const Type& pointer, Style style);
bool is_string(const Value& value);

}  // namespace rea::bytecode
