#include "bytecode/method.h"

namespace rea::bytecode {
namespace {

Effect usual_effect(Op op, Kind kind) {
  switch (op) {
    case Op::call:
    case Op::method:
    case Op::create:
    case Op::construct:
      return Effect::writes;
    case Op::field:
    case Op::element:
    case Op::indirect:
    case Op::new_array:
      return Effect::throws;
    case Op::divide:
    case Op::remainder:
      return kind == Kind::float32 || kind == Kind::float64 ? Effect::none : Effect::throws;
    case Op::cast:
      return kind == Kind::reference || kind == Kind::other ? Effect::throws : Effect::none;
    case Op::name:
      return Effect::reads;
    default:
      return Effect::none;
  }
}

}  // namespace

Value variable(uint32_t number) { return {.op = Op::variable, .number = number}; }

Value number(int64_t value, Type type) {
  return {.op = Op::number, .type = std::move(type), .number = static_cast<uint64_t>(value)};
}

Value string_literal(std::string text) {
  return {.op = Op::string, .type = {Kind::reference}, .text = std::move(text)};
}

Value make(Op op, Type type, std::vector<Value> operands, std::string text) {
  const Effect effect = usual_effect(op, type.kind);
  return {
      .op = op, .type = std::move(type), .operands = std::move(operands), .text = std::move(text), .effect = effect};
}

Value as(Type wanted, Value value) {
  value.wanted = std::move(wanted);
  return value;
}

uint32_t Method::add(Variable variable) {
  variables.push_back(std::move(variable));
  return static_cast<uint32_t>(variables.size() - 1);
}

void Method::assign(Address address, Value place, Value value) {
  instructions.push_back({address, Action::assign, std::move(value), std::move(place)});
}

void Method::emit(Address address, Action action, std::optional<Value> value, std::vector<Address> targets) {
  instructions.push_back({address, action, std::move(value), std::nullopt, std::move(targets)});
}

}  // namespace rea::bytecode
