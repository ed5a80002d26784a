#include "dalvik/lift_values.h"

#include <array>

#include "dalvik/instructions.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

using bytecode::Kind;
using bytecode::Value;
using Operator = bytecode::Op;

// The types and the operators in the order of their opcodes.
constexpr std::array number_kinds{Kind::int32, Kind::int64, Kind::float32, Kind::float64};
constexpr std::array operators{Operator::add,        Operator::subtract,    Operator::multiply,   Operator::divide,
                               Operator::remainder,  Operator::bit_and,     Operator::bit_or,     Operator::bit_xor,
                               Operator::shift_left, Operator::shift_right, Operator::shift_right};
constexpr size_t first_shift = 8, unsigned_shift = 10, float_operators = 5;

Value typed(Operator op, Kind result, Kind taken, std::vector<Value> operands) {
  for (Value& operand : operands) operand.wanted = {taken};
  return make(op, {result}, std::move(operands));
}

Value comparison(size_t number, std::vector<Value> operands) {
  constexpr std::array kinds{Kind::float32, Kind::float32, Kind::float64, Kind::float64, Kind::int64};
  Value value = typed(Operator::compare, Kind::int32, kinds.at(number), std::move(operands));
  value.number = number % 2 == 0 ? UINT64_MAX : 1;
  return value;
}

Value unary(size_t number, std::vector<Value> operands) {
  const Kind kind = number_kinds.at(number < 4 ? number / 2 : number - 2);
  return typed(number == 1 || number == 3 ? Operator::complement : Operator::negate, kind, kind, std::move(operands));
}

// From each kind to each other, and then from int to the narrower ones.
Value conversion(size_t number, std::vector<Value> operands) {
  constexpr std::array narrow_kinds{Kind::int8, Kind::character, Kind::int16};
  const size_t from = number / 3, other = number % 3;
  if (from == number_kinds.size())
    return typed(Operator::cast, narrow_kinds.at(other), Kind::int32, std::move(operands));
  return typed(Operator::cast, number_kinds.at(other < from ? other : other + 1), number_kinds.at(from),
               std::move(operands));
}

Value binary(size_t which, Kind kind, std::vector<Value> operands) {
  Value value = typed(operators.at(which), kind, kind, std::move(operands));
  if (which >= first_shift) value.operands[1].wanted = {Kind::int32};
  value.is_unsigned = which == unsigned_shift;
  return value;
}

}  // namespace

bytecode::Type lifted_type(std::string_view descriptor) {
  constexpr std::string_view letters = "VZBSCIJFD";
  constexpr std::array kinds{Kind::none,  Kind::boolean, Kind::int8,    Kind::int16,  Kind::character,
                             Kind::int32, Kind::int64,   Kind::float32, Kind::float64};
  if (descriptor.empty()) return {};
  if (descriptor.size() == 1 && letters.contains(descriptor[0])) return {kinds.at(letters.find(descriptor[0]))};
  return {Kind::reference, short_type_name(descriptor)};
}

Value lifted_arithmetic(uint8_t opcode, std::vector<Value> operands) {
  if (opcode <= Op::cmp_long) return comparison(opcode - Op::cmpl_float, std::move(operands));
  if (opcode < Op::int_to_long) return unary(opcode - Op::neg_int, std::move(operands));
  if (opcode < Op::add_int) return conversion(opcode - Op::int_to_long, std::move(operands));
  if (opcode >= Op::add_int_lit16) {
    const size_t which = opcode - (opcode >= Op::add_int_lit8 ? Op::add_int_lit8 : Op::add_int_lit16);
    if (operators.at(which) == Operator::subtract) std::swap(operands[0], operands[1]);
    return binary(which, Kind::int32, std::move(operands));
  }
  const size_t number = (opcode - Op::add_int) % (Op::add_int_2addr - Op::add_int);
  if (number < 2 * operators.size())
    return binary(number % operators.size(), number_kinds.at(number / operators.size()), std::move(operands));
  const size_t among_floats = number - 2 * operators.size();
  return binary(among_floats % float_operators, number_kinds.at(2 + among_floats / float_operators),
                std::move(operands));
}

}  // namespace rea::dalvik
