#pragma once

// Semantics that architectures share, each written in the form that later rules find easiest to simplify.

#include <functional>
#include <vector>

#include "native/ir/builder.h"

namespace rea::native::ir {

constexpr uint64_t ones(unsigned count) { return count < 64 ? (uint64_t{1} << count) - 1 : UINT64_MAX; }

// These two give the value itself for zero.
inline Term shifted(Op op, Term value, unsigned count) { return count == 0 ? value : apply(op, value, count); }
inline Term displaced(Term address, int64_t offset) { return offset == 0 ? address : address + offset; }

// `size` bits from `offset` up, extended, in the plainest form that gives them.
Term field_of(Term value, unsigned offset, unsigned size, bool is_signed);
// `whole`, with the low `size` bits of `part` in place of those from `offset` up.
Term with_field(Term whole, Term part, unsigned offset, unsigned size);
// One value of twice their width.
Term joined(Term low, Term high);

struct Arithmetic {
  Term result;
  Term carry;  // for a subtraction, the borrow
  Term overflow;
};

Arithmetic add_with_flags(Term left, Term right, std::optional<Term> carry = {});
// The overflow is such that `is_negative(result) ^ overflow` cancels down to a signed comparison.
Arithmetic subtract_with_flags(Term left, Term right, std::optional<Term> borrow = {});

Term minimum(Term left, Term right, bool is_signed);
Term maximum(Term left, Term right, bool is_signed);
Term absolute(Term value);
Term extend(Term value, Width width, bool is_signed);
// The nearest number that fits a smaller width.
Term saturate(Term value, Width width, bool from_signed, bool to_signed);

// The lowest first.
using Lanes = std::vector<Term>;

// The same bits in lanes of another width. A last lane that they do not fill is topped up with zeros.
Lanes regroup(const Lanes& lanes, Width width);
Lanes slice(const Lanes& lanes, size_t first, size_t count);
Lanes concatenate(Lanes low, const Lanes& high);
Lanes each(const Lanes& lanes, const std::function<Term(Term)>& operation);
Lanes each(const Lanes& left, const Lanes& right, const std::function<Term(Term, Term)>& operation);
// On lanes 0 and 1, then 2 and 3, and so on.
Lanes pairwise(const Lanes& lanes, const std::function<Term(Term, Term)>& operation);
// Lane number `index`, which must be in range.
Term pick(const Lanes& lanes, Term index);

}  // namespace rea::native::ir
