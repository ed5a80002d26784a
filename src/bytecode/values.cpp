#include "bytecode/values.h"

#include <array>
#include <utility>

namespace rea::bytecode {
namespace {

// For each kind in order, its word in each style.
constexpr std::array<std::array<std::string_view, 3>, 17> kind_words{{
    {"var", "var", "int"},
    {"void", "void", "void"},
    {"bool", "boolean", "int"},
    {"char", "char", "uint16_t"},
    {"sbyte", "byte", "int8_t"},
    {"byte", "int", "uint8_t"},
    {"short", "short", "int16_t"},
    {"ushort", "char", "uint16_t"},
    {"int", "int", "int"},
    {"uint", "int", "uint32_t"},
    {"long", "long", "int64_t"},
    {"ulong", "long", "uint64_t"},
    {"float", "float", "float"},
    {"double", "double", "double"},
    {"object", "Object", "void *"},
    {"void*", "Object", "void *"},
    {"var", "var", "auto"},
}};

}  // namespace

Value unary(Op op, Type type, Value operand) {
  Value result{.op = op, .type = std::move(type)};
  result.operands.push_back(std::move(operand));
  return result;
}

Value binary(Op op, Type type, Value left, Value right) {
  Value result{.op = op, .type = std::move(type)};
  result.operands.reserve(2);
  result.operands.push_back(std::move(left));
  result.operands.push_back(std::move(right));
  return result;
}

Value assignment(Value place, Value value) { return binary(Op::assign, {}, std::move(place), std::move(value)); }

Value selection(Value test, Value one, Value other) {
  Value result = binary(Op::select, one.type, std::move(test), Value());
  result.operands[1] = std::move(one);
  result.operands.push_back(std::move(other));
  return result;
}

void keep_operand(Value& value, size_t operand) {
  Value kept = std::move(value.operands[operand]);
  kept.wanted = std::move(value.wanted);
  value = std::move(kept);
}

bool is_same_node(const Value& one, const Value& other) {
  if (one.op != other.op || one.number != other.number || one.text != other.text) return false;
  return one.is(Op::variable) ||
         (one.type.kind == other.type.kind && one.type.name == other.type.name && one.is_base == other.is_base &&
          one.is_unsigned == other.is_unsigned && one.is_checked == other.is_checked);
}

bool equal(const Value& one, const Value& other) {
  return is_same_node(one, other) &&
         std::ranges::equal(one.operands, other.operands, [](const Value& a, const Value& b) { return equal(a, b); });
}

size_t size(const Value& value) {
  size_t total = 1;
  for (const Value& operand : value.operands) total += size(operand);
  return total;
}

Effect effect_of(const Value& value) {
  Effect effect = is_store(value) && !value.operands[0].is(Op::variable) ? Effect::writes : value.effect;
  for (const Value& operand : value.operands) effect = std::max(effect, effect_of(operand));
  return effect;
}

bool is_variable(const Value& value, uint64_t variable) { return value.is(Op::variable) && value.number == variable; }

bool is_number(const Value& value, int64_t number) {
  return value.is(Op::number) && value.number == static_cast<uint64_t>(number);
}

bool is_literal(const Value& value) { return value.is(Op::number) || value.is(Op::string) || value.is(Op::null); }
bool is_comparison(Op op) { return op >= Op::equal && op <= Op::greater_equal; }
bool is_arithmetic(Op op) { return op >= Op::add && op <= Op::bit_xor; }
bool is_store(const Value& value) { return value.is(Op::assign) || value.is(Op::step); }
bool is_plain_assignment(const Value& value) { return value.is(Op::assign) && value.number == 0; }

bool holds(Op comparison, int64_t sign) {
  using enum Op;
  if (sign == 0) return comparison == equal || comparison == less_equal || comparison == greater_equal;
  if (sign < 0) return comparison == not_equal || comparison == less || comparison == less_equal;
  return comparison == not_equal || comparison == greater || comparison == greater_equal;
}

std::optional<uint32_t> assigned_variable(const Value& value) {
  if (!is_plain_assignment(value) || !value.operands[0].is(Op::variable)) return std::nullopt;
  return value.operands[0].number;
}

size_t count_mentions(const Value& value, uint64_t variable) {
  size_t count = 0;
  walk(value, [&](const Value& part) { count += is_variable(part, variable) ? 1 : 0; });
  return count;
}

bool stores_to(const Value& value, uint64_t variable) {
  return contains(value, [&](const Value& part) { return is_store(part) && is_variable(part.operands[0], variable); });
}

bool calls(const Value& value, std::string_view name) {
  if ((!value.is(Op::call) && !value.is(Op::method)) || !value.text.ends_with(name)) return false;
  return value.text.size() == name.size() || value.text[value.text.size() - name.size() - 1] == '.';
}

const Value& receiver(const Value& value) {
  const Value* object = value.operands.data();
  while (object->is(Op::address_of) || (object->is(Op::cast) && object->is_implicit)) object = object->operands.data();
  return *object;
}

bool is_integer(Kind kind) { return kind >= Kind::character && kind <= Kind::uint64; }
bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }

bool is_unsigned(Kind kind) {
  using enum Kind;
  return kind == character || kind == uint8 || kind == uint16 || kind == uint32 || kind == uint64;
}

unsigned bits_of(Kind kind) {
  using enum Kind;
  if (kind == int8 || kind == uint8) return 8;
  if (kind == character || kind == int16 || kind == uint16) return 16;
  return kind == int64 || kind == uint64 ? 64 : 32;
}

std::string type_name(const Type& type, Style style) {
  if (!type.name.empty()) return type.name;
  return std::string(kind_words[std::to_underlying(type.kind)][std::to_underlying(style)]);
}

Type type_named(std::string name, Style style) {
  using enum Kind;
  for (const Kind kind :
       {int32, int64, boolean, character, int8, uint8, int16, uint16, uint32, uint64, float32, float64}) {
    if (name == kind_words[std::to_underlying(kind)][std::to_underlying(style)]) return {kind};
  }
  return {reference, std::move(name)};
}

Type pointed_to(const Type& pointer, Style style) {
  if (!pointer.name.ends_with('&') && !pointer.name.ends_with('*')) return {};
  return type_named(pointer.name.substr(0, pointer.name.size() - 1), style);
}

bool is_string(const Value& value) {
  return value.is(Op::string) || value.type.name == "string" || value.type.name == "String";
}

}  // namespace rea::bytecode
