#include "bytecode/conversions.h"

#include <utility>

namespace rea::bytecode {
namespace {

uint64_t cut(uint64_t number, Kind kind) {
  const unsigned spare = 64 - bits_of(kind);
  return is_unsigned(kind) ? number << spare >> spare : static_cast<int64_t>(number << spare) >> spare;
}

bool widens_by_itself(const Type& from, const Type& to) {
  if (from.enumerators || to.enumerators) return from.name == to.name;
  if (from.kind == to.kind) return true;
  if (to.kind == Kind::character) return false;
  if (from.kind == Kind::character && to.kind == Kind::uint16) return true;
  return bits_of(from.kind) < bits_of(to.kind) && (is_unsigned(from.kind) || !is_unsigned(to.kind));
}

void convert_number(Value& value, const Type& type) {
  const bool is_raw = value.type.kind == Kind::unknown;
  if (!is_raw && !is_integer(value.type.kind) && value.type.kind != Kind::boolean) return;
  if (type.kind == Kind::boolean) {
    if (value.number <= 1) value.type = type;
  } else if (type.kind == Kind::reference) {
    if (value.number == 0) value = {.op = Op::null, .type = type};
  } else if (is_integer(type.kind)) {
    if (bits_of(type.kind) < 32 && cut(value.number, type.kind) != value.number) return;
    value.number = cut(value.number, type.kind);
    value.type = type;
  } else if (is_raw && is_float(type.kind)) {
    value.type = type;
  } else if (is_raw && type.kind == Kind::other && value.number == 0) {
    value = {.op = Op::name, .type = type, .text = "default"};
  }
}

}  // namespace

Op opposite(Op comparison) {
  using enum Op;
  if (comparison == equal || comparison == not_equal) return comparison == equal ? not_equal : equal;
  if (comparison == less || comparison == greater_equal) return comparison == less ? greater_equal : less;
  return comparison == greater ? less_equal : greater;
}

Value negated(Value test) {
  const bool is_equality = test.is(Op::equal) || test.is(Op::not_equal);
  if (is_equality || (is_comparison(test.op) && !is_float(test.operands[0].type.kind))) {
    test.op = opposite(test.op);
  } else if (test.is(Op::logical_and) || test.is(Op::logical_or)) {
    test.op = test.is(Op::logical_and) ? Op::logical_or : Op::logical_and;
    for (Value& operand : test.operands) operand = negated(std::move(operand));
  } else if (test.is(Op::logical_not)) {
    keep_operand(test, 0);
  } else if (test.is(Op::number)) {
    test.number = test.number == 0 ? 1 : 0;
  } else {
    return unary(Op::logical_not, {Kind::boolean}, std::move(test));
  }
  return test;
}

void make_test(Value& value) {
  const Type truth{Kind::boolean};
  const auto is_truth = [](const Value& arm) {
    return arm.is(Op::number) ? arm.number <= 1 : arm.type.kind == Kind::boolean;
  };
  if (value.is(Op::select) && is_truth(value.operands[1]) && is_truth(value.operands[2])) {
    value.type = value.operands[1].type = value.operands[2].type = truth;
    shorten_choice(value);
  } else if (value.is(Op::number)) {
    value = number(value.number != 0 ? 1 : 0, truth);
  } else if (value.is(Op::as_type)) {
    value.op = Op::is_type;
    value.text = std::exchange(value.type, truth).name;
  } else if (value.type.kind != Kind::boolean) {
    const Kind kind = value.type.kind;
    const bool is_object = kind == Kind::reference || kind == Kind::pointer;
    Value zero =
        is_object ? Value{.op = Op::null, .type = value.type} : number(0, is_integer(kind) ? value.type : Type());
    value = binary(Op::not_equal, truth, std::move(value), std::move(zero));
  }
}

void shorten_choice(Value& choice) {
  std::vector<Value>& parts = choice.operands;
  const Type truth{Kind::boolean};
  if (choice.type.kind != Kind::boolean || (!parts[1].is(Op::number) && !parts[2].is(Op::number))) return;
  if (parts[1].is(Op::number) && parts[2].is(Op::number)) {
    if (parts[1].number != parts[2].number) choice = parts[1].number != 0 ? Value(parts[0]) : negated(parts[0]);
    return;
  }
  const size_t fixed = parts[1].is(Op::number) ? 1 : 2;
  const bool is_or = parts[fixed].number != 0;
  Value test = is_or == (fixed == 1) ? std::move(parts[0]) : negated(std::move(parts[0]));
  choice = binary(is_or ? Op::logical_or : Op::logical_and, truth, std::move(test), std::move(parts[3 - fixed]));
}

void force(Value& value, const Type& type) {
  if (value.is(Op::number)) {
    value.number = cut(value.number, type.kind);
    value.type = type;
  } else if (value.is(Op::cast) && !value.is_checked && value.effect == Effect::none && is_integer(value.type.kind) &&
             is_integer(value.operands[0].type.kind) && bits_of(value.type.kind) == bits_of(type.kind)) {
    const Type& source = value.operands[0].type;
    value.type = type;
    if (source.kind == type.kind && source.name == type.name) keep_operand(value, 0);
  } else {
    value = unary(Op::cast, type, std::move(value));
  }
}

void convert(Value& value, const Type& type, Style style) {
  if (type.kind == Kind::unknown || type.kind == Kind::none) return;
  if (value.is(Op::select)) {
    for (const size_t arm : {1, 2}) convert(value.operands[arm], type, style);
    if (value.operands[1].type.kind == value.operands[2].type.kind) value.type = value.operands[1].type;
    if (value.type.kind != Kind::boolean && type.kind == Kind::boolean) make_test(value);
    if (value.is(Op::select)) shorten_choice(value);
  } else if (value.is(Op::number)) {
    convert_number(value, type);
  } else if (style == Style::c) {
    return;
  } else if (value.type.kind == Kind::boolean && is_integer(type.kind)) {
    value = selection(std::move(value), number(1, type), number(0, type));
  } else if (is_integer(value.type.kind) && type.kind == Kind::boolean) {
    make_test(value);
  } else if (style == Style::csharp && is_integer(value.type.kind) && is_integer(type.kind)) {
    if (!widens_by_itself(value.type, type)) force(value, type);
  }
}

}  // namespace rea::bytecode
