#include "bytecode/pointers.h"

#include "bytecode/values.h"

namespace rea::bytecode {
namespace {

bool is_pointer(const Value& value) { return value.type.kind == Kind::pointer; }

// Zero if it is not known.
int64_t element_size(const Type& pointer) {
  const Kind kind = pointer.name.ends_with('*') ? pointed_to(pointer, Style::csharp).kind : Kind::unknown;
  if (is_float(kind)) return kind == Kind::float32 ? 4 : 8;
  return is_integer(kind) ? bits_of(kind) / 8 : 0;
}

// An index is widened by itself.
void drop_widening(Value& index) {
  while (index.is(Op::cast) && !index.is_checked && (index.type.name == "nint" || index.type.kind == Kind::int64) &&
         (index.operands[0].is(Op::number) || index.operands[0].type.kind == Kind::int32 ||
          index.operands[0].type.kind == Kind::int64)) {
    keep_operand(index, 0);
  }
}

bool count_elements(Value& offset, int64_t size) {
  drop_widening(offset);
  if (size <= 1) return size == 1;
  if (offset.is(Op::number) && static_cast<int64_t>(offset.number) % size == 0) {
    offset.number = static_cast<int64_t>(offset.number) / size;
    return true;
  }
  if (!offset.is(Op::multiply)) return false;
  drop_widening(offset.operands[1]);
  if (!is_number(offset.operands[1], size)) return false;
  keep_operand(offset, 0);
  drop_widening(offset);
  return true;
}

void point_to_bytes(Value& value) {
  if (is_pointer(value) && value.type.name != "byte*")
    value = unary(Op::cast, {Kind::pointer, "byte*"}, std::move(value));
}

}  // namespace

bool spell_pointer_sum(Value& sum) {
  std::vector<Value>& parts = sum.operands;
  if ((!sum.is(Op::add) && !sum.is(Op::subtract)) || (!is_pointer(parts[0]) && !is_pointer(parts[1]))) return false;
  const size_t base = is_pointer(parts[0]) ? 0 : 1;
  const Type type = parts[base].type;
  if (is_pointer(parts[1 - base])) {
    for (Value& part : parts) point_to_bytes(part);
    sum.type = {Kind::int64};
  } else if (count_elements(parts[1 - base], element_size(type))) {
    sum.type = type;
  } else {
    point_to_bytes(parts[base]);
    sum.type = parts[base].type;
    if (type.name.ends_with('*')) sum = unary(Op::cast, type, std::move(sum));
  }
  return true;
}

}  // namespace rea::bytecode
