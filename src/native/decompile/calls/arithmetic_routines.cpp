#include "native/decompile/calls/arithmetic_routines.h"

#include <algorithm>
#include <array>

#include "native/decompile/ssa/pairs.h"

namespace rea::native::decompile {

using namespace ssa;

namespace {

using enum Op;
using enum ArithmeticRoutine::Kind;
using Formula = ArithmeticRoutine::Formula;

constexpr std::string_view aeabi_prefix = "__aeabi_";
constexpr std::string_view gnu_prefix = "__";

template <Op Operation>
Value plain(Graph& g, Value left, Value right) {
  return g.apply(Operation, left, right);
}

// As an instruction's is, it is kept apart from the same division elsewhere.
template <Op Operation>
Value divided(Graph& g, Value left, Value right) {
  return g.make(Operation, left->width, {left, right}, right->is_constant() ? 0 : g.origin.value);
}

template <Op Operation, Width Result>
Value converted(Graph& g, Value value, Value /*none*/) {
  return g.make(Operation, Result, {value});
}

template <Op Test>
Value holds(Graph& g, Value left, Value right) {
  return g.zext(g.apply(Test, left, right), 32);
}

template <Op Test>
Value fails(Graph& g, Value left, Value right) {
  return g.zext(g.invert(g.apply(Test, left, right)), 32);
}

template <Formula Inner>
Value swapped(Graph& g, Value one, Value other) {
  return Inner(g, other, one);
}

template <Formula Inner>
Value negated(Graph& g, Value left, Value right) {
  return g.apply(neg, Inner(g, left, right));
}

// Those with two results come first, since their first is another's only one. What one of GNU's comparisons gives is
// only ever compared with zero, in the way that its name says.
constexpr auto routines = std::to_array<ArithmeticRoutine>({
    {"idivmod", "", quotient, 32, 32, divided<sdiv>, divided<srem>},
    {"uidivmod", "", quotient, 32, 32, divided<udiv>, divided<urem>},
    {"ldivmod", "", quotient, 64, 64, divided<sdiv>, divided<srem>},
    {"uldivmod", "", quotient, 64, 64, divided<udiv>, divided<urem>},
    {"idiv", "divsi3", quotient, 32, 32, divided<sdiv>},
    {"uidiv", "udivsi3", quotient, 32, 32, divided<udiv>},
    {"", "modsi3", quotient, 32, 32, divided<srem>},
    {"", "umodsi3", quotient, 32, 32, divided<urem>},
    {"", "divdi3", quotient, 64, 64, divided<sdiv>},
    {"", "udivdi3", quotient, 64, 64, divided<udiv>},
    {"", "moddi3", quotient, 64, 64, divided<srem>},
    {"", "umoddi3", quotient, 64, 64, divided<urem>},
    {"", "mulsi3", simple, 32, 32, plain<mul>},
    {"lmul", "muldi3", simple, 64, 64, plain<mul>},
    {"llsl", "ashldi3", simple, 64, 32, plain<shl>},
    {"llsr", "lshrdi3", simple, 64, 32, plain<lshr>},
    {"lasr", "ashrdi3", simple, 64, 32, plain<ashr>},
    {"fadd", "addsf3", floats, 32, 32, plain<fadd>},
    {"fsub", "subsf3", floats, 32, 32, plain<fsub>},
    {"fmul", "mulsf3", floats, 32, 32, plain<fmul>},
    {"fdiv", "divsf3", floats, 32, 32, plain<fdiv>},
    {"i2f", "floatsisf", to_float, 32, 0, converted<from_signed, 32>},
    {"ui2f", "floatunsisf", to_float, 32, 0, converted<from_unsigned, 32>},
    {"l2f", "floatdisf", to_float, 64, 0, converted<from_signed, 32>},
    {"ul2f", "floatundisf", to_float, 64, 0, converted<from_unsigned, 32>},
    {"f2iz", "fixsfsi", floats, 32, 0, converted<to_signed, 32>},
    {"f2uiz", "fixunssfsi", floats, 32, 0, converted<to_unsigned, 32>},
    {"f2lz", "fixsfdi", floats, 32, 0, converted<to_signed, 64>},
    {"f2ulz", "fixunssfdi", floats, 32, 0, converted<to_unsigned, 64>},
    {"f2d", "extendsfdf2", floats, 32, 0, converted<fconvert, 64>},
    {"fcmpeq", "", test, 32, 32, holds<feq>},
    {"fcmplt", "", test, 32, 32, holds<flt>},
    {"fcmple", "", test, 32, 32, holds<fle>},
    {"fcmpgt", "gtsf2", test, 32, 32, swapped<holds<flt>>},
    {"fcmpge", "", test, 32, 32, swapped<holds<fle>>},
    {"fcmpun", "unordsf2", test, 32, 32, holds<funordered>},
    {"", "eqsf2", simple, 32, 32, fails<feq>},
    {"", "nesf2", simple, 32, 32, fails<feq>},
    {"", "lesf2", simple, 32, 32, fails<fle>},
    {"", "ltsf2", simple, 32, 32, negated<holds<flt>>},
    {"", "gesf2", simple, 32, 32, negated<swapped<fails<fle>>>},
    {"dadd", "adddf3", floats, 64, 64, plain<fadd>},
    {"dsub", "subdf3", floats, 64, 64, plain<fsub>},
    {"dmul", "muldf3", floats, 64, 64, plain<fmul>},
    {"ddiv", "divdf3", floats, 64, 64, plain<fdiv>},
    {"i2d", "floatsidf", to_float, 32, 0, converted<from_signed, 64>},
    {"ui2d", "floatunsidf", to_float, 32, 0, converted<from_unsigned, 64>},
    {"l2d", "floatdidf", to_float, 64, 0, converted<from_signed, 64>},
    {"ul2d", "floatundidf", to_float, 64, 0, converted<from_unsigned, 64>},
    {"d2iz", "fixdfsi", floats, 64, 0, converted<to_signed, 32>},
    {"d2uiz", "fixunsdfsi", floats, 64, 0, converted<to_unsigned, 32>},
    {"d2lz", "fixdfdi", floats, 64, 0, converted<to_signed, 64>},
    {"d2ulz", "fixunsdfdi", floats, 64, 0, converted<to_unsigned, 64>},
    {"d2f", "truncdfsf2", floats, 64, 0, converted<fconvert, 32>},
    {"dcmpeq", "", test, 64, 64, holds<feq>},
    {"dcmplt", "", test, 64, 64, holds<flt>},
    {"dcmple", "", test, 64, 64, holds<fle>},
    {"dcmpgt", "gtdf2", test, 64, 64, swapped<holds<flt>>},
    {"dcmpge", "", test, 64, 64, swapped<holds<fle>>},
    {"dcmpun", "unorddf2", test, 64, 64, holds<funordered>},
    {"", "eqdf2", simple, 64, 64, fails<feq>},
    {"", "nedf2", simple, 64, 64, fails<feq>},
    {"", "ledf2", simple, 64, 64, fails<fle>},
    {"", "ltdf2", simple, 64, 64, negated<holds<flt>>},
    {"", "gedf2", simple, 64, 64, negated<swapped<fails<fle>>>},
});

}  // namespace

std::span<const ArithmeticRoutine> arithmetic_routines() { return routines; }

std::string name_of(const ArithmeticRoutine& routine) {
  return routine.gnu_name.empty() ? std::string(aeabi_prefix).append(routine.aeabi_name)
                                  : std::string(gnu_prefix).append(routine.gnu_name);
}

const ArithmeticRoutine* routine_named(const Abi& abi, std::string_view name) {
  const bool is_aeabi = name.starts_with(aeabi_prefix);
  const std::string_view prefix = is_aeabi ? aeabi_prefix : gnu_prefix;
  if (!name.starts_with(prefix) || name == prefix) return nullptr;
  const auto* found = std::ranges::find(routines, name.substr(prefix.size()),
                                        is_aeabi ? &ArithmeticRoutine::aeabi_name : &ArithmeticRoutine::gnu_name);
  // ARM's own take floats as integers in every convention.
  const bool uses_float_registers = !is_aeabi && ((name.contains("sf") && !abi.passes_as_integer(32)) ||
                                                  (name.contains("df") && !abi.passes_as_integer(64)));
  return found == routines.end() || uses_float_registers ? nullptr : found;
}

std::vector<std::pair<Location, Value>> results_of(const ArithmeticRoutine& routine, const Abi& abi, Graph& graph,
                                                   std::span<const Value, 4> arguments) {
  const auto operand = [&](size_t place, Width width) {
    return width == 64 ? joined(graph, in_order(abi.byte_order, arguments[place], arguments[place + 1]))
                       : arguments[place];
  };
  const std::vector<Location>& registers = routine.second != nullptr ? abi.integer_arguments : abi.integer_results;
  std::vector<std::pair<Location, Value>> results;
  for (const Formula formula : {routine.first, routine.second}) {
    Value whole = formula == nullptr
                      ? nullptr
                      : formula(graph, operand(0, routine.left), operand(routine.left / 32, routine.right));
    for (unsigned word = 0; whole != nullptr && word < whole->width / 32U; ++word)
      results.emplace_back(registers[results.size()],
                           graph.extract(whole, 32, 8 * graph.place_in_memory(whole->width, 32, 32 * word)));
  }
  return results;
}

}  // namespace rea::native::decompile
