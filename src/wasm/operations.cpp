#include "wasm/operations.h"

#include <algorithm>
#include <unordered_map>

namespace rea::wasm {
namespace {

using bytecode::Effect;
using bytecode::Kind;
using bytecode::make;
using bytecode::Op;
using bytecode::Type;
using bytecode::Value;

std::optional<Op> operator_of(std::string_view stem) {
  static const std::unordered_map<std::string_view, Op> operators{
      {"add", Op::add},         {"sub", Op::subtract},   {"mul", Op::multiply},    {"div", Op::divide},
      {"rem", Op::remainder},   {"shl", Op::shift_left}, {"shr", Op::shift_right}, {"and", Op::bit_and},
      {"or", Op::bit_or},       {"xor", Op::bit_xor},    {"neg", Op::negate},      {"eq", Op::equal},
      {"ne", Op::not_equal},    {"lt", Op::less},        {"le", Op::less_equal},   {"gt", Op::greater},
      {"ge", Op::greater_equal}};
  const auto found = operators.find(stem);
  return found != operators.end() ? std::optional(found->second) : std::nullopt;
}

bool is_scalar(const Opcode& opcode) {
  return opcode.name.find('.') == 3 && std::string_view("36").contains(opcode.name[1]) && opcode.name[2] != '1';
}

// That which its name starts with.
Type own_type(const Opcode& opcode) {
  const bool is_wide = opcode.name[1] == '6';
  if (opcode.name[0] == 'v') return lifted_type('v');
  return lifted_type(opcode.name[0] == 'f' ? (is_wide ? 'd' : 'f') : (is_wide ? 'l' : 'i'));
}

Type integer_type(unsigned size, bool is_unsigned) {
  switch (size) {
    case 1:
      return {is_unsigned ? Kind::uint8 : Kind::int8};
    case 2:
      return {is_unsigned ? Kind::uint16 : Kind::int16};
    case 4:
      return {is_unsigned ? Kind::uint32 : Kind::int32};
    default:
      return {is_unsigned ? Kind::uint64 : Kind::int64};
  }
}

Value cast(Type type, Value value) { return make(Op::cast, std::move(type), {std::move(value)}); }

std::optional<Value> conversion(const Opcode& opcode, std::string_view stem, Value& operand) {
  const bool is_unsigned = opcode.name.ends_with("_u");
  const Type result = own_type(opcode);
  if (stem == "wrap" || stem == "demote" || stem == "promote") return cast(result, std::move(operand));
  if (stem == "extend" || stem == "convert") {
    const unsigned size = opcode.operation().contains("i64") ? 8 : 4;
    return cast(result, is_unsigned ? cast(integer_type(size, true), std::move(operand)) : std::move(operand));
  }
  if (stem == "trunc" && opcode.name[0] == 'i' && !opcode.name.contains("_sat"))
    return cast(integer_type(opcode.result == 'l' ? 8 : 4, is_unsigned), std::move(operand));
  if (!stem.starts_with("extend")) return std::nullopt;
  Value widened = cast(result, cast(integer_type(stem == "extend8"    ? 1
                                                 : stem == "extend16" ? 2
                                                                      : 4,
                                                 false),
                                    std::move(operand)));
  widened.is_implicit = opcode.result == 'i';
  return widened;
}

std::optional<Value> scalar_operation(const Opcode& opcode, std::vector<Value>& operands) {
  const std::string_view stem = opcode.operation().substr(0, opcode.operation().find('_'));
  if (stem == "eqz")
    return make(Op::equal, {Kind::boolean}, {std::move(operands[0]), bytecode::number(0, own_type(opcode))});
  const std::optional<Op> op = operator_of(stem);
  if (!op) return operands.size() == 1 ? conversion(opcode, stem, operands[0]) : std::nullopt;
  Value value = make(*op, *op >= Op::equal ? Type{Kind::boolean} : own_type(opcode), std::move(operands));
  value.is_unsigned = opcode.name.ends_with("_u");
  return value;
}

void add_immediates(const Instruction& instruction, std::vector<Value>& operands) {
  const auto add = [&](uint64_t value, char type = 'i') {
    operands.push_back(bytecode::number(static_cast<int64_t>(value), lifted_type(type)));
  };
  const Immediate immediate = instruction.opcode->immediate;
  if (immediate == Immediate::vector) {
    add(instruction.first, 'l');
    add(instruction.second, 'l');
  }
  if (immediate == Immediate::lane || immediate == Immediate::memory_lane) add(instruction.lane);
  if (instruction.opcode->access_size != 0 && instruction.second != 0) add(instruction.second);
  // Nearly every module has one memory.
  const bool is_of_first_memory = instruction.opcode->name.starts_with("memory.") &&
                                  !instruction.is(Code::memory_init) && instruction.first == 0 &&
                                  instruction.second == 0;
  if ((immediate == Immediate::one_index || immediate == Immediate::two_indexes) && !is_of_first_memory) {
    add(instruction.first);
    if (immediate == Immediate::two_indexes) add(instruction.second);
  }
}

}  // namespace

Type lifted_type(char letter) {
  switch (letter) {
    case 'i':
      return {Kind::int32};
    case 'l':
      return {Kind::int64};
    case 'f':
      return {Kind::float32};
    case 'd':
      return {Kind::float64};
    case 'v':
      return {Kind::other, "v128"};
    case '?':
      return {Kind::reference, "ref"};
    default:
      return {Kind::none};
  }
}

Type lifted_type(ValueType type) {
  if (type.is_reference())
    return {Kind::reference, type.heap < 0 ? heap_type_name(type.heap) + "ref" : "ref" + heap_type_name(type.heap)};
  return lifted_type(type.code < ValueType::v128 ? 'i' : "vdfli"[type.code - ValueType::v128]);
}

Value operation_of(const Instruction& instruction, std::vector<Value> operands) {
  const Opcode& opcode = *instruction.opcode;
  switch (instruction.code()) {
    case Code::select:
    case Code::typed_select:
      return make(Op::select, {}, {operands[2], operands[0], operands[1]});
    case Code::ref_null:
      return make(Op::null, lifted_type(instruction.types[0]));
    case Code::ref_is_null:
      return make(Op::equal, {Kind::boolean}, {operands[0], make(Op::null, lifted_type('?'))});
    case Code::ref_eq:
      return make(Op::equal, {Kind::boolean}, std::move(operands));
    case Code::ref_test:
    case Code::ref_test_null:
      return make(Op::is_type, {Kind::boolean}, std::move(operands), lifted_type(instruction.types[0]).name);
    case Code::ref_cast:
    case Code::ref_cast_null:
      return cast(lifted_type(instruction.types[0]), operands[0]);
    default:
      break;
  }
  if (is_scalar(opcode) && opcode.immediate == Immediate::none) {
    if (auto value = scalar_operation(opcode, operands)) return std::move(*value);
  }
  add_immediates(instruction, operands);
  std::string name = opcode.name;
  std::ranges::replace(name, '.', '_');
  Value call = make(Op::call, lifted_type(opcode.result), std::move(operands), std::move(name));
  const bool is_vector = std::to_underlying(opcode.code) >> 12 == 0xfd;
  if ((is_scalar(opcode) || is_vector) && !opcode.writes_memory && !opcode.name.contains("atomic"))
    call.effect = opcode.access_size != 0 ? Effect::throws : Effect::none;
  return call;
}

std::optional<Value> accessed_place(const Instruction& instruction, Value address) {
  const Opcode& opcode = *instruction.opcode;
  const std::string_view operation = opcode.operation();
  const bool is_whole = operation == "load" || operation == "store";
  const bool is_narrow = is_scalar(opcode) && (operation.starts_with("load") || operation.starts_with("store"));
  if (instruction.second != 0 || (!is_whole && !is_narrow)) return std::nullopt;
  const bool is_unsigned = operation.ends_with("_u") || (opcode.writes_memory && opcode.access_size < 4);
  return make(Op::indirect, is_whole ? own_type(opcode) : integer_type(opcode.access_size, is_unsigned),
              {std::move(address)});
}

}  // namespace rea::wasm
