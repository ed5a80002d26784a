#include "native/ir/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

namespace rea::native::ir {
namespace {

using SignedBits = __int128;
// Nothing where the result is unspecified.
using Outcome = std::optional<Bits>;

SignedBits signed_value(Bits bits, unsigned width) {
  return static_cast<SignedBits>(bits << (128 - width)) >> (128 - width);
}
SignedBits signed_value(const Word& word) { return signed_value(word.bits, word.width); }

Outcome divide(Op op, Width width, std::span<const Word> in) {
  const bool is_signed = op == Op::sdiv || op == Op::srem || op == Op::sdiv_wide || op == Op::srem_wide;
  const bool wants_quotient = op == Op::udiv || op == Op::sdiv || op == Op::udiv_wide || op == Op::sdiv_wide;
  const bool is_wide = in.size() == 3;
  const Bits dividend = is_wide ? in[0].bits << width | in[1].bits : in[0].bits;
  const Word& divisor = in.back();
  if (divisor.bits == 0) return std::nullopt;
  if (!is_signed) {
    if (dividend / divisor.bits > low_bits(width)) return std::nullopt;
    return wants_quotient ? dividend / divisor.bits : dividend % divisor.bits;
  }
  // The most negative dividend of 128 bits has no quotient in 64, and dividing it by -1 here would trap.
  if (dividend == Bits{1} << 127) return std::nullopt;
  const SignedBits numerator = signed_value(dividend, is_wide ? 2 * width : width);
  const SignedBits quotient = numerator / signed_value(divisor);
  if (quotient != signed_value(quotient, width)) return std::nullopt;
  return wants_quotient ? quotient : numerator % signed_value(divisor);
}

Bits shift(Op op, const Word& value, Bits count) {
  const auto distance = static_cast<unsigned>(std::min<Bits>(count, value.width));
  const auto turn = static_cast<unsigned>(count % value.width);
  switch (op) {
    case Op::shl:
      return value.bits << distance;
    case Op::lshr:
      return value.bits >> distance;
    case Op::ashr:
      return signed_value(value) >> distance;
    case Op::rotl:
      return value.bits << turn | value.bits >> (value.width - turn);
    default:
      return value.bits >> turn | value.bits << (value.width - turn);
  }
}

Bits reversed(const Word& value, unsigned unit) {
  Bits result = 0;
  for (unsigned at = 0; at < value.width; at += unit) result = result << unit | (value.bits >> at & low_bits(unit));
  return result;
}

Outcome unary_integer(Op op, const Word& value, uint64_t immediate) {
  const auto bits = static_cast<uint64_t>(value.bits);
  switch (op) {
    case Op::neg:
      return -value.bits;
    case Op::bit_not:
      return ~value.bits;
    case Op::popcount:
      return std::popcount(bits);
    case Op::leading_zeros:
      return value.width - std::bit_width(bits);
    case Op::trailing_zeros:
      return std::min<int>(std::countr_zero(bits), value.width);
    case Op::byte_swap:
      return reversed(value, 8);
    case Op::bit_reverse:
      return reversed(value, 1);
    case Op::zext:
      return value.bits;
    case Op::sext:
      return signed_value(value);
    case Op::extract:
      return value.bits >> immediate;
    default:
      return std::nullopt;
  }
}

Outcome binary_integer(Op op, const Word& left, const Word& right, uint64_t immediate) {
  switch (op) {
    case Op::add:
      return left.bits + right.bits;
    case Op::sub:
      return left.bits - right.bits;
    case Op::mul:
      return left.bits * right.bits;
    case Op::umul_high:
      return left.bits * right.bits >> left.width;
    case Op::smul_high:
      return signed_value(left) * signed_value(right) >> left.width;
    case Op::bit_and:
      return left.bits & right.bits;
    case Op::bit_or:
      return left.bits | right.bits;
    case Op::bit_xor:
      return left.bits ^ right.bits;
    case Op::eq:
      return left.bits == right.bits;
    case Op::ne:
      return left.bits != right.bits;
    case Op::ult:
      return left.bits < right.bits;
    case Op::ule:
      return left.bits <= right.bits;
    case Op::slt:
      return signed_value(left) < signed_value(right);
    case Op::sle:
      return signed_value(left) <= signed_value(right);
    case Op::insert:
      return (left.bits & ~(low_bits(right.width) << immediate)) | right.bits << immediate;
    default:
      return shift(op, left, right.bits);
  }
}

// Calls `use` with a zero of the host's type for floats of this width. Few hosts have one of 80 bits.
Outcome with_float_type(Width width, const auto& use) {
  if (width == 32) return use(0.0F);
  if (width == 64) return use(0.0);
  return std::numeric_limits<long double>::digits == 64 ? use(0.0L) : std::nullopt;
}

template <class Float>
Float to_host(const Word& word) {
  Float number = 0;
  std::memcpy(&number, &word.bits, word.width / 8);
  return number;
}

template <class Float>
Outcome from_host(Float number) {
  Bits bits = 0;
  std::memcpy(&bits, &number, sizeof number);
  return std::isnan(number) ? std::nullopt : Outcome(bits);
}

// A quiet NaN has the highest bit of its fraction set.
template <class Float>
bool is_signalling(const Word& word) {
  return std::isnan(to_host<Float>(word)) && (word.bits >> (std::numeric_limits<Float>::digits - 2) & 1) == 0;
}

template <class Float>
Float rounded(Float number, Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest_even:
      return std::nearbyint(number);
    case Rounding::down:
      return std::floor(number);
    case Rounding::up:
      return std::ceil(number);
    case Rounding::towards_zero:
      return std::trunc(number);
    default:
      return std::round(number);
  }
}

template <class Float>
Outcome to_integer(Float number, Width width, bool is_signed) {
  const Float whole = std::trunc(number);
  const Float limit = std::ldexp(Float{1}, is_signed ? width - 1 : width);
  const bool fits = whole < limit && whole >= (is_signed ? -limit : 0);
  return fits ? Outcome(static_cast<SignedBits>(whole)) : std::nullopt;
}

template <class Float>
Outcome from_floats(Op op, Width width, std::span<const Word> in) {
  const auto at = [&](size_t operand) { return to_host<Float>(in[operand]); };
  switch (op) {
    case Op::fadd:
      return from_host(at(0) + at(1));
    case Op::fsub:
      return from_host(at(0) - at(1));
    case Op::fmul:
      return from_host(at(0) * at(1));
    case Op::fdiv:
      return from_host(at(0) / at(1));
    case Op::fma:
      return from_host(std::fma(at(0), at(1), at(2)));
    case Op::fmin:
    case Op::fmax:
      if (std::ranges::any_of(in, is_signalling<Float>)) return std::nullopt;
      if (at(0) == at(1)) return op == Op::fmin ? in[0].bits | in[1].bits : in[0].bits & in[1].bits;
      return from_host(op == Op::fmin ? std::fmin(at(0), at(1)) : std::fmax(at(0), at(1)));
    case Op::fsqrt:
      return from_host(std::sqrt(at(0)));
    case Op::fneg:
      return in[0].bits ^ Bits { 1 } << (width - 1);
    case Op::fabs:
      return in[0].bits & low_bits(width - 1);
    case Op::fround:
      return from_host(rounded(at(0), static_cast<Rounding>(in[1].bits)));
    case Op::feq:
      return at(0) == at(1);
    case Op::flt:
      return at(0) < at(1);
    case Op::fle:
      return at(0) <= at(1);
    case Op::funordered:
      return std::isunordered(at(0), at(1));
    case Op::fconvert:
      return with_float_type(width, [&]<class Result>(Result) { return from_host(static_cast<Result>(at(0))); });
    default:
      return to_integer(at(0), width, op == Op::to_signed);
  }
}

Outcome outcome_of(Op op, Width width, uint64_t immediate, std::span<const Word> in) {
  if (op == Op::constant || op == Op::address) return immediate;
  if (op == Op::unspecified || op == Op::result) return std::nullopt;
  if (op == Op::from_signed || op == Op::from_unsigned) {
    const SignedBits whole = op == Op::from_signed ? signed_value(in[0]) : static_cast<SignedBits>(in[0].bits);
    return with_float_type(width, [&]<class Float>(Float) { return from_host(static_cast<Float>(whole)); });
  }
  if (op >= Op::fadd)
    return with_float_type(in[0].width, [&]<class Float>(Float) { return from_floats<Float>(op, width, in); });
  if (op >= Op::udiv && op <= Op::srem_wide) return divide(op, width, in);
  return in.size() == 1 ? unary_integer(op, in[0], immediate) : binary_integer(op, in[0], in[1], immediate);
}

}  // namespace

Word evaluate(Op op, Width width, uint64_t immediate, std::span<const Word> operands) {
  if (op == Op::select) {
    const Word& chosen = operands[operands[0].bits != 0 ? 1 : 2];
    return {chosen.bits, width, chosen.is_specified && operands[0].is_specified};
  }
  const Outcome outcome = outcome_of(op, width, immediate, operands);
  return {outcome.value_or(0) & low_bits(width), width, outcome && std::ranges::all_of(operands, &Word::is_specified)};
}

}  // namespace rea::native::ir
