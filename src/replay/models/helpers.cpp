// The arithmetic of libgcc and of ARM's run-time ABI, for processors that lack it.

#include <cmath>

#include "replay/models/models.h"

namespace rea::replay {
namespace {

template <class Number>
using BitsOf = std::conditional_t<sizeof(Number) == 4, uint32_t, uint64_t>;

// ARM's helpers have their floats in integer registers, whatever the convention.
template <class Number>
c::Type type_of(const Call& call) {
  const bool is_float = std::is_floating_point_v<Number> && !call.import.name.starts_with("__aeabi_");
  return is_float ? c::float_type(sizeof(Number)) : c::integer_type(sizeof(Number), std::is_signed_v<Number>);
}

template <class Result, class... Numbers>
void apply(Call& call, Result (*function)(Numbers...)) {
  Placer placer(call.world.abi, call.world.subject.platform.system);
  const Passing result = placer.result(type_of<Result>(call));
  const std::tuple arguments{
      std::bit_cast<Numbers>(static_cast<BitsOf<Numbers>>(call.placed(placer.parameter(type_of<Numbers>(call)))))...};
  call.give(result, std::bit_cast<BitsOf<Result>>(std::apply(function, arguments)));
}

template <auto Function>
void computes(Call& call) {
  apply(call, +Function);
}

template <class Integer>
Integer quotient(Integer dividend, Integer divisor) {
  if (divisor == 0) throw Stop{RunStatus::faulted, "a division is by zero"};
  const bool negates = std::is_signed_v<Integer> && divisor == static_cast<Integer>(-1);
  return negates ? -static_cast<BitsOf<Integer>>(dividend) : dividend / divisor;
}

template <class Integer>
Integer rest(Integer dividend, Integer divisor) {
  return dividend - static_cast<BitsOf<Integer>>(quotient(dividend, divisor)) * divisor;
}

// The quotient and then the remainder, in as many of r0 to r3 as they take.
template <class Integer>
void divide_both(Call& call) {
  const c::Type type = type_of<Integer>(call);
  Placer placer(call.world.abi, call.world.subject.platform.system);
  const Passing first = placer.parameter(type), second = placer.parameter(type);
  const auto dividend = static_cast<Integer>(call.placed(first)), divisor = static_cast<Integer>(call.placed(second));
  call.give(first, quotient(dividend, divisor));
  call.give(second, rest(dividend, divisor));
}

template <class Result, class Number, class Operation>
Result combined(Number left, Number right) {
  return Operation()(left, right);
}

template <class Float, int IfUnordered>
int ordering(Float left, Float right) {
  return left < right ? -1 : left > right ? 1 : left == right ? 0 : IfUnordered;
}

template <class Float>
int unordered(Float left, Float right) {
  return std::isunordered(left, right) ? 1 : 0;
}

// A float that does not fit an integer gives the nearest that does.
template <class To, class From>
To converted(From number) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(number)) return 0;
    if (number <= static_cast<From>(Limits::min())) return Limits::min();
    if (number >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(number);
}

// libgcc names a float by its mode, and ARM by one letter.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define REA_FLOAT_HELPERS(Float, mode, letter)                                                       \
  {"__add" mode "3 __aeabi_" letter "add", computes<combined<Float, Float, std::plus<>>>},           \
      {"__sub" mode "3 __aeabi_" letter "sub", computes<combined<Float, Float, std::minus<>>>},      \
      {"__mul" mode "3 __aeabi_" letter "mul", computes<combined<Float, Float, std::multiplies<>>>}, \
      {"__div" mode "3 __aeabi_" letter "div", computes<combined<Float, Float, std::divides<>>>},    \
      {"__aeabi_" letter "rsub", computes<[](Float left, Float right) { return right - left; }>},    \
      {"__eq" mode "2 __ne" mode "2 __lt" mode "2 __le" mode "2", computes<ordering<Float, 1>>},     \
      {"__gt" mode "2 __ge" mode "2", computes<ordering<Float, -1>>},                                \
      {"__unord" mode "2 __aeabi_" letter "cmpun", computes<unordered<Float>>},                      \
      {"__aeabi_" letter "cmpeq", computes<combined<int, Float, std::equal_to<>>>},                  \
      {"__aeabi_" letter "cmplt", computes<combined<int, Float, std::less<>>>},                      \
      {"__aeabi_" letter "cmple", computes<combined<int, Float, std::less_equal<>>>},                \
      {"__aeabi_" letter "cmpgt", computes<combined<int, Float, std::greater<>>>},                   \
      {"__aeabi_" letter "cmpge", computes<combined<int, Float, std::greater_equal<>>>},             \
      {"__fix" mode "si __aeabi_" letter "2iz", computes<converted<int32_t, Float>>},                \
      {"__fixuns" mode "si __aeabi_" letter "2uiz", computes<converted<uint32_t, Float>>},           \
      {"__fix" mode "di __aeabi_" letter "2lz", computes<converted<int64_t, Float>>},                \
      {"__fixuns" mode "di __aeabi_" letter "2ulz", computes<converted<uint64_t, Float>>},           \
      {"__floatsi" mode " __aeabi_i2" letter, computes<converted<Float, int32_t>>},                  \
      {"__floatunsi" mode " __aeabi_ui2" letter, computes<converted<Float, uint32_t>>},              \
      {"__floatdi" mode " __aeabi_l2" letter, computes<converted<Float, int64_t>>}, {                \
    "__floatundi" mode " __aeabi_ul2" letter, computes<converted<Float, uint64_t>>                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define REA_BIT_HELPERS(Bits, mode)                                                       \
  {"__clz" mode "2", computes<[](Bits bits) { return std::countl_zero(bits); }>},         \
      {"__ctz" mode "2", computes<[](Bits bits) { return std::countr_zero(bits); }>},     \
      {"__popcount" mode "2", computes<[](Bits bits) { return std::popcount(bits); }>}, { \
    "__bswap" mode "2", computes<[](Bits bits) { return std::byteswap(bits); }>           \
  }

void fill(Call& call, char byte) {
  const uint64_t start = call[0];
  call.write(start, std::string(std::min<uint64_t>(call[1], call.world.memory.view(start).size() + 1), byte));
}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"__divsi3 __aeabi_idiv", computes<quotient<int32_t>>},
    {"__udivsi3 __aeabi_uidiv", computes<quotient<uint32_t>>},
    {"__modsi3", computes<rest<int32_t>>},
    {"__umodsi3", computes<rest<uint32_t>>},
    {"__divdi3", computes<quotient<int64_t>>},
    {"__udivdi3", computes<quotient<uint64_t>>},
    {"__moddi3", computes<rest<int64_t>>},
    {"__umoddi3", computes<rest<uint64_t>>},
    {"__aeabi_idivmod", divide_both<int32_t>},
    {"__aeabi_uidivmod", divide_both<uint32_t>},
    {"__aeabi_ldivmod", divide_both<int64_t>},
    {"__aeabi_uldivmod", divide_both<uint64_t>},
    {"__mulsi3", computes<combined<uint32_t, uint32_t, std::multiplies<>>>},
    {"__muldi3 __aeabi_lmul", computes<combined<uint64_t, uint64_t, std::multiplies<>>>},
    {"__ashldi3 __aeabi_llsl", computes<[](uint64_t bits, uint32_t count) { return bits << count % 64; }>},
    {"__lshrdi3 __aeabi_llsr", computes<[](uint64_t bits, uint32_t count) { return bits >> count % 64; }>},
    {"__ashrdi3 __aeabi_lasr", computes<[](int64_t bits, uint32_t count) { return bits >> count % 64; }>},
    REA_BIT_HELPERS(uint32_t, "si"),
    REA_BIT_HELPERS(uint64_t, "di"),
    REA_FLOAT_HELPERS(float, "sf", "f"),
    REA_FLOAT_HELPERS(double, "df", "d"),
    {"__extendsfdf2 __aeabi_f2d", computes<converted<double, float>>},
    {"__truncdfsf2 __aeabi_d2f", computes<converted<float, double>>},
    {"__aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8 __aeabi_memmove __aeabi_memmove4 __aeabi_memmove8",
     [](Call& c) { c.write(c[0], as_text(c.read(c[1], c[2]))); }},
    {"__aeabi_memset __aeabi_memset4 __aeabi_memset8", [](Call& c) { fill(c, static_cast<char>(c[2])); }},
    {"__aeabi_memclr __aeabi_memclr4 __aeabi_memclr8", [](Call& c) { fill(c, 0); }},
});

}  // namespace

Models helper_models() { return models; }

}  // namespace rea::replay
