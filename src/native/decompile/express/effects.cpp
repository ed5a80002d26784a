#include "native/decompile/calls/bind.h"
#include "native/decompile/express/writer.h"

namespace rea::native::decompile {

using namespace ssa;

c::Type Writer::result_type(const Signature& signature) {
  if (signature.record_size) return typing_.record_of_size(*signature.record_size);
  if (signature.results.empty()) return c::void_type();
  if (signature.results.size() == 1 || signature.results[0].declared != nullptr)
    return typing_.plain(signature.results[0]);
  if (!is_double_word(subject_.abi, signature)) return typing_.record_of(signature.results);
  return signature.results[0].is_float ? c::float_type(8) : c::integer_type(8, true);
}

Expression Writer::call(Value node) {
  const CallSite& site = draft_.calls[node->immediate];
  const Signature& signature = site.signature;
  c::TypeNode type{.kind = c::TypeKind::function,
                   .target = result_type(signature),
                   .is_variadic = signature.is_variadic,
                   .convention = signature.convention};
  std::vector<Expression> operands(1);
  for (size_t place = signature.record_size ? 1 : 0; place < signature.parameters.size(); ++place) {
    const Parameter& parameter = signature.parameters[place];
    const c::Type wanted = typing_.plain(parameter);
    Expression argument = assigned(wanted, node->in[place + 1]);
    // Unnamed arguments are not converted, and a callee's own file may give a parameter another type of this size.
    if (argument.type->size != wanted->size) argument = silently(wanted, std::move(argument));
    if (argument.is(Kind::integer) && wanted->size == 8 && is_integer(wanted) &&
        c::extended_value(argument) == static_cast<int32_t>(argument.number))
      argument = silently(wanted, c::make_integer(int_type(), argument.number));
    if (parameter.name == "c" || parameter.name == "character")
      argument = mark_character(std::move(argument), c::integer_type(1, true));
    argument.is_speculative = parameter.is_speculative;
    operands.push_back(std::move(argument));
    if (place < site.named_parameters) type.members.push_back({parameter.name, wanted});
  }
  const c::Type callee_type =
      signature.prototype != nullptr ? signature.prototype->type : function_.types->add(std::move(type));
  const Callee callee = draft_.callee_of(subject_, node);
  if (callee.function != nullptr) {
    operands[0] = make(Kind::function, callee_type, {}, callee.function->entry.value);
    if (site.is_indirect) function_.resolved_calls.push_back({node->origin, callee.function->entry});
  } else if (callee.import != nullptr) {
    operands[0] = make(Kind::import, callee_type, {}, callee.import - subject_.image.imports.data());
  } else {
    if (node->in[0]->is(Op::address) || node->in[0]->is(Op::unspecified))
      draft_.limitations.insert("the call at " + hex(node->origin) + " goes to no known function");
    operands[0] = with_type(typing_.pointer_to(callee_type), value(node->in[0]));
  }
  Expression result = make(Kind::call, callee_type->target, std::move(operands));
  if (signature.record_size) {
    Expression destination = c::make_cast(typing_.pointer_to(result.type), value(node->in[1]));
    destination.is_silent_cast = true;
    const c::Type record = result.type;
    return c::make_assign(c::make_unary(c::Operator::dereference, record, std::move(destination)), std::move(result));
  }
  if (node->width == 0 || signature.results[0].is_float) return result;
  const c::Type inferred = typing_.of(node);
  if (signature.results[0].declared != nullptr && !is_pointer(result.type)) return result;
  // The cast is always there, since the callee's own file may give the result another type of this size.
  const c::Type seen =
      inferred->is(c::TypeKind::floating) || inferred->is(c::TypeKind::boolean) ? result.type : inferred;
  Expression cast = c::make_cast(seen, std::move(result));
  cast.is_silent_cast = true;
  return cast;
}

Expression Writer::block_operation(Value node) {
  const c::Type size = c::integer_type(subject_.abi.word_size(), false);
  const c::Type any = typing_.pointer_to(c::void_type());
  const uint64_t element = node->is(Op::copy) ? node->immediate : node->in[1]->width / 8;
  if (!node->in[3]->equals(element))
    draft_.limitations.insert("the string instruction at " + hex(node->origin) + " is taken to go forwards");
  Expression to = assigned(any, node->in[0]);
  const bool counts_bytes = node->is(Op::copy) || node->in[1]->equals(0);
  Expression from = node->is(Op::copy) ? assigned(any, node->in[1])
                    : counts_bytes     ? c::make_integer(c::integer_type(1, false), 0)
                                       : with_sign(node->in[1], false);
  Expression count = with_type(size, integer(node->in[2]));
  if (counts_bytes && element != 1) {
    count = count.is(Kind::integer)
                ? c::make_integer(size, count.number * element)
                : c::make_binary(c::Operator::multiply, size, std::move(count), c::make_integer(int_type(), element));
  }
  return builtin(node->op, c::void_type(),
                 list(std::move(to), std::move(from), for_assignment(size, std::move(count))));
}

Expression Writer::effect(Value node) {
  const auto intrinsic = [&](Value instruction, c::Type type, const std::string& suffix) {
    Expression made = make(Kind::intrinsic, type);
    made.text = draft_.intrinsics[instruction->immediate] + suffix;
    return made;
  };
  const c::Type plain = node->width == 0    ? c::void_type()
                        : node->width == 1  ? c::bool_type()
                        : node->width == 80 ? c::float_type(10)
                                            : c::integer_type(node->width / 8, true);
  switch (node->op) {
    case Op::store: {
      Expression target = accessed(node);
      Expression stored = assigned(target.type, node->in[1]);
      if (!target.is(Kind::member)) stored = mark_character(std::move(stored), target.type);
      return assignment(std::move(target), std::move(stored));
    }
    case Op::call:
      return call(node);
    case Op::copy:
    case Op::fill:
      return block_operation(node);
    case Op::result: {
      if (node->in[0]->is(Op::intrinsic))
        return intrinsic(node->in[0], plain, "_result" + std::to_string(node->immediate));
      const Signature& signature = draft_.calls[node->in[0]->immediate].signature;
      Expression record = value(node->in[0]);
      const uint64_t offset = (signature.result_at(subject_.abi, node->immediate) - signature.results.data()) *
                              signature.results.back().width / 8U;
      const c::Member& member = *std::ranges::find(record.type->members, offset, &c::Member::offset);
      Expression field = make(Kind::member, member.type, list(std::move(record)));
      field.text = member.name;
      return field;
    }
    default:
      break;
  }
  std::vector<Expression> operands;
  for (Value operand : node->in) {
    const bool is_place =
        operands.empty() && (ir::info(node->op).shape == ir::Shape::access || node->is(Op::store_exclusive));
    operands.push_back(is_place               ? pointer(operand, c::void_type())
                       : operand->width == 80 ? value(operand)
                                              : integer(operand));
  }
  if (!node->is(Op::intrinsic))
    return builtin(node->op, node->is(Op::allocate) ? typing_.text() : plain, std::move(operands));
  Expression made = intrinsic(node, plain, "");
  draft_.limitations.insert("the instruction " + made.text + " has no semantics here");
  made.operands = std::move(operands);
  return made;
}

}  // namespace rea::native::decompile
