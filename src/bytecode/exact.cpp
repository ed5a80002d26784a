#include "bytecode/exact.h"

#include "bytecode/conversions.h"

namespace rea::bytecode {
namespace {

constexpr std::string_view mark = "exactly";

bool is_constant(const Value& value) {
  return value.is(Op::number) ||
         (value.is(Op::select) && is_constant(value.operands[1]) && is_constant(value.operands[2]));
}

bool has_own_literals(const Type& type) {
  return type.enumerators || type.kind == Kind::character || type.kind == Kind::int32 || bits_of(type.kind) == 64;
}

}  // namespace

Value exactly(Type type, Value value) {
  Value cast = unary(Op::cast, type, as(type, std::move(value)));
  cast.text = mark;
  return as(std::move(type), std::move(cast));
}

bool is_exact(const Value& value) { return value.is(Op::cast) && value.text == mark; }

void make_exact(Value& value, const Type& type) {
  bool needs_cast = false;
  if (type.kind >= Kind::reference && is_constant(value)) {
    needs_cast = true;  // an enum of another assembly
  } else if (type.kind == Kind::reference) {
    const bool is_box = value.is_implicit && value.type.name == "object";
    needs_cast = value.type.kind == Kind::reference && (is_box || value.is(Op::null) || value.type.name != type.name);
  } else {
    convert(value, type, Style::csharp);
    needs_cast = is_integer(type.kind) && is_integer(value.type.kind) &&
                 (value.type.kind != type.kind || (is_constant(value) && !has_own_literals(type)));
  }
  if (needs_cast) value = unary(Op::cast, type, std::move(value));
}

}  // namespace rea::bytecode
