#include "native/ir/builder.h"

#include "native/ir/evaluate.h"

namespace rea::native::ir {

Term Term::like(uint64_t number) const { return builder->constant(number, width); }

std::optional<uint64_t> Term::constant() const {
  const Node& node = builder->code()[value];
  return node.op == Op::constant ? std::optional(node.immediate) : std::nullopt;
}

Term Builder::emit(Op op, Width width, std::initializer_list<Term> operands, uint64_t immediate) {
  constexpr size_t most_operands = 4;
  std::array<Value, most_operands> values{};
  std::array<Word, most_operands> words{};
  size_t count = 0;
  size_t constants = 0;
  for (const Term& operand : operands) {
    const std::optional<uint64_t> number = operand.constant();
    constants += number ? 1 : 0;
    words.at(count) = {number.value_or(0), operand.width};
    values.at(count++) = operand.value;
  }
  if (op == Op::select && operands.begin()->constant()) return operands.begin()[words[0].bits != 0 ? 1 : 2];
  // `or eax, -1` only sets the register, and a later pass must not take it for a reading.
  const bool absorbs = (op == Op::bit_or || op == Op::bit_and) &&
                       operands.begin()[1].constant() == (op == Op::bit_or ? low_bits(width) : 0);
  if (absorbs) return operands.begin()[1];
  if (op == Op::add && constants == 1 && code_[values[0]].op == Op::address)
    return code_address(code_[values[0]].immediate + static_cast<uint64_t>(words[1].bits), width);
  if (count != 0 && constants == count && width <= 64 && info(op).effect == Effect::none) {
    const Word folded = evaluate(op, width, immediate, std::span(words).first(count));
    if (folded.is_specified) return constant(static_cast<uint64_t>(folded.bits), width);
  }
  return {this, code_.append(op, width, std::span(values).first(count), immediate), width};
}

Term Builder::constant(uint64_t number, Width width) {
  return emit(Op::constant, width, {}, static_cast<uint64_t>(number & low_bits(width)));
}

Term Builder::code_address(uint64_t address, Width width) {
  return emit(Op::address, width, {}, static_cast<uint64_t>(address & low_bits(width)));
}

void Builder::intrinsic(std::string name, std::span<const Term> inputs, std::span<const size_t> outputs) {
  std::vector<Value> values;
  for (const Term& input : inputs) values.push_back(input.value);
  const Term effect{this, code_.append(Op::intrinsic, 0, values, code_.add_name(std::move(name)))};
  for (size_t number = 0; number < outputs.size(); ++number) {
    set(outputs[number], emit(Op::result, registers_[outputs[number]].width, {effect}, number));
  }
}

Term apply(Op op, Term value) { return value.builder->emit(op, value.width, {value}); }

Term apply(Op op, Term left, Operand right) {
  return left.builder->emit(op, info(op).shape == Shape::compare ? 1 : left.width, {left, right.beside(left)});
}

Term apply(Op op, Term first, Term second, Term third) {
  return first.builder->emit(op, first.width, {first, second, third});
}

Term zext(Term value, Width width) {
  return width <= value.width ? extract(value, width) : value.builder->emit(Op::zext, width, {value});
}

Term sext(Term value, Width width) {
  return width <= value.width ? extract(value, width) : value.builder->emit(Op::sext, width, {value});
}

Term extract(Term value, Width width, unsigned offset) {
  return width == value.width ? value : value.builder->emit(Op::extract, width, {value}, offset);
}

Term insert(Term whole, Term part, unsigned offset) {
  return part.width == whole.width ? part : whole.builder->emit(Op::insert, whole.width, {whole, part}, offset);
}

Term convert(Op op, Term value, Width width) {
  return op == Op::fconvert && width == value.width ? value : value.builder->emit(op, width, {value});
}

Term select(Term condition, Term if_set, Operand if_clear) {
  return condition.builder->emit(Op::select, if_set.width, {condition, if_set, if_clear.beside(if_set)});
}

Term fround(Term value, Rounding rounding) {
  return apply(Op::fround, value, value.builder->constant(static_cast<uint64_t>(rounding), 8));
}

Term load(Term address, Width width) { return address.builder->emit(Op::load, width, {address}); }
void store(Term address, Term value) { address.builder->emit(Op::store, 0, {address, value}); }
void branch(Term condition, Term destination) { condition.builder->emit(Op::branch, 0, {condition, destination}); }
void leave(Op op, Term destination) { destination.builder->emit(op, 0, {destination}); }

}  // namespace rea::native::ir
