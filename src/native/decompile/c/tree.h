#pragma once

// One function as C, which is printed either for reading or for a compiler.
//
// The tree means what C means by it, given that signed arithmetic wraps and that any pointer may alias any object.
// Every conversion that C would not make by itself is a `cast`.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "native/decompile/c/type.h"
#include "native/ir/op.h"

namespace rea::native::c {

// clang-format off
enum class Operator : uint8_t {
  none,
  negate, complement, logical_not, dereference, address_of,
  multiply, divide, remainder, add, subtract, shift_left, shift_right,
  less, less_equal, greater, greater_equal, equal, not_equal,
  bit_and, bit_xor, bit_or, logical_and, logical_or, comma,
};
// clang-format on

enum class ExpressionKind : uint8_t {
  integer,      // `number`, cut to the size of the type, which may be a pointer or an enumeration
  floating,     // `number` holds the bits of a float or a double, which may be no finite number
  string,       // the read-only literal at address `number`, whose characters are `text`
  undefined,    // what the machine code never set
  variable,     // numbered by `number`
  global,       // the object of this type at address `number`; an array's length may be unknown
  function,     // the function at address `number`, which is no stub
  import,       // the object or function of this type that is import `number` of the image
  unary,        // `op`
  binary,       // `op`
  assign,       // to the first operand; with an `op`, as in +=
  conditional,  // ?:
  cast,
  reinterpret,  // the operand's bits as another type of the same size: float and integer, either way
  member,       // field `text` of the operand, which is a record or points to one
  index,        // of an array or a pointer
  call,         // the first operand, with the others as arguments
  aggregate,    // a record, with one operand for each field; or an integer of two words, in their order in memory
  builtin,      // `operation` of the IR, where C has no operator for it; see below
  intrinsic,    // the instruction named `text`, which has no semantics
};

// A `builtin` has the operands of its operation, and works at the size of its type. These differ:
//   copy(to, from, bytes) and fill(to, byte, bytes) are memcpy and memset. fill(to, value, count) with a wider value
//     stores `count` of them.
//   allocate(bytes) is alloca. Machine code may also use 256 bytes on either side, and takes it to be aligned to 16.
//   entry() is the thread pointer, and entry(0) the address that the function returns to.
//   extract(x) and insert(whole, part) are only for floats of 80 bits; `number` is the offset, 0 or 64.
//   system_call(number, arguments...) gives the kernel's result.
struct Expression {
  ExpressionKind kind = ExpressionKind::undefined;
  Type type = void_type();
  std::vector<Expression> operands;
  uint64_t number = 0;
  Operator op = Operator::none;
  ir::Op operation = ir::Op::constant;
  // For a compiler alone: a cast that changes no bit and that a reader does not need.
  bool is_silent_cast = false;
  // For a compiler alone: an argument that the callee is not known to use.
  bool is_speculative = false;
  // For an integer: it is compared with, or stored as, a character of text.
  bool is_character = false;
  // For a variable: it is in the frame, where a pointer may reach it.
  bool is_in_memory = false;
  // For what is loaded or stored: the processor would refuse a plain access at its address.
  bool is_unaligned = false;
  // For what a pointer leads to: it is a device's register.
  bool is_volatile = false;
  std::string text;

  bool is(ExpressionKind other) const { return kind == other; }
};

enum class StatementKind : uint8_t {
  expression,  // `value`
  leave,       // return, with `value` if there is one
  if_else,     // `value`, `body`, and perhaps `otherwise`
  while_loop,  // `value`, or none to loop for ever; `body`
  do_loop,     // `body`, `value`
  for_loop,    // `start` and `step`, either of which may be missing; `value`; `body`
  switch_on,   // `value`, and a `body` with cases among its statements
  case_label,  // `value`, or none for the default
  break_out,
  continue_loop,
  go_to,  // `label`
  label,
  unreachable,  // after a call that does not return; for a compiler alone
};

struct Statement {
  StatementKind kind = StatementKind::expression;
  std::optional<Expression> value;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  std::vector<Statement> start, step;  // at most one expression each
  Address label;                       // of the code that follows. Copies of that code add to `label_copy`
  uint32_t label_copy = 0;
  std::vector<Address> origins;  // the instructions behind `value`
};

enum class Storage : uint8_t {
  parameter,
  local,
  // In memory whose address is taken, where one object may run into the next: a compiler must keep their distances.
  frame,
};

struct Variable {
  std::string name;
  Type type = nullptr;
  Storage storage = Storage::local;
  int64_t offset = 0;           // in the frame, from a base that is aligned to 64 bytes. No two overlap
  bool is_speculative = false;  // a parameter that only keeps a place or is passed on blindly, for a compiler alone
  std::string key;              // its automatic name
};

// Where a variadic function expects its unnamed arguments: `count` words, `stride` bytes apart in the frame.
// Taking each from a va_list in turn, as a double or as an integer of a pointer's size, fills them.
struct UnnamedArguments {
  int64_t offset = 0;
  uint64_t count = 0;
  uint64_t stride = 0;
  bool are_floats = false;
};

struct ResolvedCall {
  Address from;
  Address to;
};

struct Function {
  Address entry;
  std::shared_ptr<TypeTable> types;
  // Callers agree with it on the size of each parameter and result, and on which are floats; on nothing more.
  Type type = nullptr;
  bool is_result_speculative = false;  // a reader is shown a function that returns nothing
  bool never_returns = false;
  std::vector<Variable> variables;  // the parameters first, in order. A local may be unused
  std::vector<UnnamedArguments> unnamed_arguments;
  std::vector<Statement> body;
  std::vector<ResolvedCall> resolved_calls;  // indirect in the machine code
  // Sentences on why this C may not behave as the bytes do.
  std::vector<std::string> limitations;
  // Sentences on what was inferred, and could be wrong without any sign of it.
  std::vector<std::string> assumptions;
  // Why an analyst's note on a variable had no effect, by its key.
  std::map<std::string, std::string> unapplied;
  // Why there is no body at all, if there is none.
  std::optional<std::string> failure;
};

}  // namespace rea::native::c
