#pragma once

// Lets a lifter write semantics as expressions: `set(rax, zext(a + b, 64))`.
//
// C++ leaves open the order in which operands are evaluated. So anything that writes or leaves is a statement of
// its own, and whatever must be read before it is given a name first.

#include <initializer_list>
#include <optional>

#include "native/ir/code.h"

namespace rea::native::ir {

class Builder;

// A value under construction.
struct Term {
  Builder* builder = nullptr;
  Value value = 0;
  Width width = 0;

  // A constant of the same width; a negative number is its two's complement.
  Term like(uint64_t number) const;
  std::optional<uint64_t> constant() const;
};

class Builder {
 public:
  Builder(Code& code, RegisterFile registers) : code_(code), registers_(registers) {}

  // An operation on constants gives a constant, and a `select` on a constant the value chosen.
  Term emit(Op op, Width width, std::initializer_list<Term> operands = {}, uint64_t immediate = 0);

  Term constant(uint64_t number, Width width);
  Term code_address(uint64_t address, Width width);
  Term unspecified(Width width) { return emit(Op::unspecified, width); }
  Term get(size_t reg) { return emit(Op::get, registers_[reg].width, {}, reg); }
  void set(size_t reg, Term value) { emit(Op::set, 0, {value}, reg); }
  // Stands for an instruction with no semantics. Each register in `outputs` gets one of its results.
  void intrinsic(std::string name, std::span<const Term> inputs, std::span<const size_t> outputs);

  const Code& code() const { return code_; }

 private:
  Code& code_;
  RegisterFile registers_;
};

// The second operand of any operation on two values: a Term, or a number at the width of the first.
class Operand {
 public:
  Operand(Term term) : term_(term) {}
  Operand(uint64_t number) : number_(number) {}
  Term beside(Term other) const { return term_.builder != nullptr ? term_ : other.like(number_); }

 private:
  Term term_;
  uint64_t number_ = 0;
};

// For an operation whose result has the width of its first operand, or one bit if it compares.
Term apply(Op op, Term value);
Term apply(Op op, Term left, Operand right);
Term apply(Op op, Term first, Term second, Term third);

inline Term operator+(Term left, Operand right) { return apply(Op::add, left, right); }
inline Term operator-(Term left, Operand right) { return apply(Op::sub, left, right); }
inline Term operator*(Term left, Operand right) { return apply(Op::mul, left, right); }
inline Term operator&(Term left, Operand right) { return apply(Op::bit_and, left, right); }
inline Term operator|(Term left, Operand right) { return apply(Op::bit_or, left, right); }
inline Term operator^(Term left, Operand right) { return apply(Op::bit_xor, left, right); }
inline Term operator-(Term value) { return apply(Op::neg, value); }
inline Term operator~(Term value) { return apply(Op::bit_not, value); }
inline Term shl(Term value, Operand count) { return apply(Op::shl, value, count); }
inline Term lshr(Term value, Operand count) { return apply(Op::lshr, value, count); }
inline Term ashr(Term value, Operand count) { return apply(Op::ashr, value, count); }
inline Term eq(Term left, Operand right) { return apply(Op::eq, left, right); }
inline Term ne(Term left, Operand right) { return apply(Op::ne, left, right); }
inline Term ult(Term left, Operand right) { return apply(Op::ult, left, right); }
inline Term ule(Term left, Operand right) { return apply(Op::ule, left, right); }
inline Term slt(Term left, Operand right) { return apply(Op::slt, left, right); }
inline Term sle(Term left, Operand right) { return apply(Op::sle, left, right); }
inline Term is_negative(Term value) { return slt(value, 0); }

// These give the value itself if it has the width already; zext and sext cut one that is wider.
Term zext(Term value, Width width);
Term sext(Term value, Width width);
Term extract(Term value, Width width, unsigned offset = 0);
Term insert(Term whole, Term part, unsigned offset = 0);
// For fconvert, from_signed, from_unsigned, to_signed and to_unsigned.
Term convert(Op op, Term value, Width width);

inline Term bit(Term value, unsigned position) { return extract(value, 1, position); }
Term select(Term condition, Term if_set, Operand if_clear);
Term fround(Term value, Rounding rounding);

Term load(Term address, Width width);
void store(Term address, Term value);
void branch(Term condition, Term destination);
// For jump, call and ret.
void leave(Op op, Term destination);

}  // namespace rea::native::ir
