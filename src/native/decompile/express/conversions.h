#pragma once

// C's rules of conversion, used to leave out the casts that it would make by itself.

#include "native/decompile/c/algebra.h"

namespace rea::native::decompile {

using c::Expression;
using Kind = c::ExpressionKind;

Expression make(Kind kind, c::Type type, std::vector<Expression> operands = {}, uint64_t number = 0);
template <class... Rest>
std::vector<Expression> list(Expression first, Rest... rest) {
  std::vector<Expression> all;
  all.push_back(std::move(first));
  (all.push_back(std::move(rest)), ...);
  return all;
}

inline bool is_integer(c::Type type) { return type->is(c::TypeKind::integer) || type->is(c::TypeKind::boolean); }
inline bool is_pointer(c::Type type) { return type->is(c::TypeKind::pointer); }
inline c::Type int_type() { return c::integer_type(4, true); }

// A cast that a reader is not shown. Nothing is added if the type is right already.
Expression silently(c::Type type, Expression value);
// The same bits as another scalar type of the same size.
Expression with_type(c::Type type, Expression value);
// Cut or extended to an integer type, by a cast that replaces any that it makes needless.
Expression resized(c::Type type, Expression value);
// For where only the low `size` bytes count: casts that keep them are dropped.
Expression loosened(Expression value, uint64_t size);
// Without a widening to int, which C makes anyway.
Expression unpromoted(Expression value);
// For an assignment, a return or an argument, where C converts to `type`.
Expression for_assignment(c::Type type, Expression value);

// Two integers of one size as the operands of an operator: casts that the other one implies are dropped, and
// constants are given the plainest type that keeps their value.
void balance(Expression& left, Expression& right);
// The type in which C works on them.
c::Type common_type(c::Type left, c::Type right);

}  // namespace rea::native::decompile
