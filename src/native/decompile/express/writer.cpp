#include "native/decompile/express/writer.h"

#include <algorithm>

#include "base/lists.h"

namespace rea::native::decompile {

using namespace ssa;

Writer::Writer(const Subject& subject, Draft& draft, const Schedule& schedule, const TraitTable& traits, Typing& typing,
               const std::unordered_map<Value, uint32_t>& variables, c::Function& function)
    : subject_(subject),
      draft_(draft),
      schedule_(schedule),
      traits_(traits),
      typing_(typing),
      variables_(variables),
      function_(function) {
  for (uint32_t number = 0; number < function.variables.size(); ++number) {
    if (function.variables[number].storage == c::Storage::frame) frame_[function.variables[number].offset] = number;
  }
}

Expression Writer::variable(uint32_t number) const {
  Expression named = make(Kind::variable, function_.variables[number].type, {}, number);
  named.is_in_memory = function_.variables[number].storage == c::Storage::frame;
  return named;
}

Expression Writer::value(Value node) {
  return schedule_.names(node) ? variable(variables_.at(node)) : definition(node);
}

Expression Writer::integer(Value node) {
  Expression written = value(node);
  if (is_integer(written.type)) return written;
  const c::Type bits = c::integer_type(node->width / 8, is_pointer(written.type));
  return with_type(bits, std::move(written));
}

Expression Writer::definition(Value node) {
  if (!node->in.empty() || node->block != nullptr) origins_.push_back(node->origin);
  const c::Type plain = node->width == 1    ? c::bool_type()
                        : node->width == 80 ? c::float_type(10)
                                            : c::integer_type(std::max(node->width / 8, 1), true);
  switch (node->op) {
    case Op::constant:
      if (node->width != 80) return c::make_integer(plain, node->immediate);
      if (node->immediate == 0) return silently(plain, make(Kind::floating, c::float_type(8)));
      return builtin(Op::insert, plain,
                     list(silently(plain, make(Kind::floating, c::float_type(8))),
                          c::make_integer(c::integer_type(8, false), node->immediate)));
    case Op::unspecified:
      return make(Kind::undefined, plain);
    case Op::address:
    case Op::frame:
    case Op::import: {
      int64_t offset = 0;
      Expression start = symbol(node, nullptr, false, offset);
      return moved(std::move(start), {.offset = offset});
    }
    case Op::entry:
      return builtin(
          node->op, typing_.text(),
          node->immediate == return_address ? list(c::make_integer(int_type(), 0)) : std::vector<Expression>());
    case Op::load:
      return accessed(node);
    default:
      return node->block != nullptr || node->is(Op::result) ? effect(node) : operation(node);
  }
}

Expression Writer::builtin(Op op, c::Type type, std::vector<Expression> operands, uint64_t offset) {
  Expression made = make(Kind::builtin, type, std::move(operands), offset);
  made.operation = op;
  return made;
}

Expression Writer::mark_character(Expression value, c::Type beside) {
  value.is_character =
      value.is(Kind::integer) && beside->size == 1 && beside->is(c::TypeKind::integer) && is_printable(value.number);
  return value;
}

std::vector<Address> Writer::take_origins() {
  sort_unique(origins_);
  return std::exchange(origins_, {});
}

bool is_printable(uint64_t character) {
  return (character >= ' ' && character < 0x7f) || character == '\n' || character == '\t' || character == '\r';
}

Expression assignment(Expression target, Expression value) {
  using enum c::Operator;
  const Expression& inner = value.is(Kind::cast) && value.is_silent_cast && c::same(value.type, target.type) &&
                                    !is_pointer(value.type) && value.operands[0].type->size >= value.type->size
                                ? value.operands[0]
                                : value;
  const bool is_arithmetic = inner.is(Kind::binary) && ((inner.op >= multiply && inner.op <= shift_right) ||
                                                        (inner.op >= bit_and && inner.op <= bit_or));
  const bool commutes = inner.op == add || inner.op == multiply || inner.op >= bit_and;
  for (size_t side = 0; is_arithmetic && side < (commutes ? 2 : 1) && !c::has_side_effects(target); ++side) {
    if (!c::equal(inner.operands[side], target)) continue;
    Expression compound = c::make_assign(std::move(target), inner.operands[1 - side]);
    compound.op = inner.op;
    return compound;
  }
  return c::make_assign(std::move(target), std::move(value));
}

}  // namespace rea::native::decompile
