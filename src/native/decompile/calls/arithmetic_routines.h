#pragma once

// The functions that compilers call where a 32-bit processor has no instruction for an operator: division, and floats.
// A call to one is shown as that operator.

#include "native/decompile/ssa/graph.h"
#include "native/decompile/subject.h"

namespace rea::native::decompile {

struct ArithmeticRoutine {
  using Formula = ssa::Value (*)(ssa::Graph&, ssa::Value, ssa::Value);
  enum class Kind : uint8_t {
    quotient,
    to_float,
    floats,
    test,    // of floats
    simple,  // a programmer's own function may do the same, so it is known only by name
  };

  std::string_view aeabi_name, gnu_name;
  Kind kind;
  ir::Width left, right;  // `right` is zero if it has one operand
  Formula first, second = nullptr;
};

std::span<const ArithmeticRoutine> arithmetic_routines();
std::string name_of(const ArithmeticRoutine& routine);
const ArithmeticRoutine* routine_named(const Abi& abi, std::string_view name);
// By its name, or if it has none, by running it. Null if it is none of them.
const ArithmeticRoutine* recognise_routine(const Subject& subject, FunctionRow function);

// What it leaves in each register, from what the first four of the arguments held.
std::vector<std::pair<Location, ssa::Value>> results_of(const ArithmeticRoutine& routine, const Abi& abi,
                                                        ssa::Graph& graph, std::span<const ssa::Value, 4> arguments);

}  // namespace rea::native::decompile
