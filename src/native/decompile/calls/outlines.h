#pragma once

#include "native/decompile/calls/arithmetic_routines.h"
#include "native/decompile/calls/memo.h"
#include "native/decompile/routine.h"

namespace rea::native::decompile {

// What a call does to the registers and the stack pointer, which a caller's data flow cannot be built without.
// Compilers keep values in scratch registers across a call to a function that they know leaves them alone.
class Outlines {
 public:
  explicit Outlines(const Subject& subject) : subject_(subject) {}

  Registers written_by(Callee callee) const;
  // The bytes of arguments that it takes off the stack, if that is known.
  std::optional<uint64_t> popped_by(Callee callee) const;
  // Null unless it is what a compiler calls for an operator.
  const ArithmeticRoutine* arithmetic_of(Callee callee) const;

 private:
  struct Outline {
    Registers written;
    std::vector<FunctionRow> callees;
    std::optional<uint64_t> popped;
    std::vector<Callee> tail_callees;
  };
  const Outline& outline(FunctionRow function) const;

  const Subject& subject_;
  Memo<Outline> outlines_;
  Memo<Registers> written_;
  Memo<const ArithmeticRoutine*> arithmetic_;
};

}  // namespace rea::native::decompile
