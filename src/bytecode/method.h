#pragma once

// One method of a virtual machine, in the form into which each front end lifts it.
//
// A front end says what each instruction does and no more. A stack's slots and a machine's registers are variables,
// which may be reused at any type: `ldarg.0; ldc.i4.1; add` is `s0 = a; s1 = 1; s0 = s0 + s1`. Values may also nest.
// Operands are evaluated from left to right, and those of an assignment's place before its value.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"

namespace rea::bytecode {

enum class Style : uint8_t { csharp, java, c };

// clang-format off
enum class Kind : uint8_t {
  unknown,  // to be inferred
  none,     // void
  boolean, character, int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64,
  reference,  // an object, or null
  pointer,    // managed or not; its name ends in & or *
  other,      // a struct, a type parameter, a vector, an integer of a pointer's size
};
// clang-format on

struct Type {
  Kind kind = Kind::unknown;
  std::string name;  // as printed. If empty, the style's word for the kind. An array's ends in []
  std::shared_ptr<const std::map<int64_t, std::string>> enumerators;  // of an enum, whose kind is its integer's
};

// What evaluating a value may do, its operands apart. Each includes those before it.
enum class Effect : uint8_t {
  none,
  reads,   // memory that a write may change
  throws,  // as a field of null or a division by zero does
  writes,  // anything at all, as a call may
};

// Below, a and b are the first operands, T is the name of `type`, and ... is the remaining operands.
// clang-format off
enum class Op : uint8_t {
  variable,  // numbered by `number`
  number,    // `number`, sign-extended; a float's bits. Where its type is unknown, `wanted` says what the bits are
  string,    // `text`, as UTF-8
  null,
  name,      // `text`: a static field, a global, typeof(X), a function
  caught,    // the exception, at the start of a handler or filter
  negate, complement, logical_not,
  add, subtract, multiply, divide, remainder, shift_left, shift_right, bit_and, bit_or, bit_xor,
  equal, not_equal, less, less_equal, greater, greater_equal,
  compare,     // -1, 0 or 1; `number` if a or b is NaN
  cast,        // (T)a
  is_type,     // a is `text`
  as_type,     // a as T
  field,       // a.text
  element,     // a[...]
  address_of,  // ref a, where a is a variable, name, field or element
  indirect,    // what a points to, a T. In the C style, *(T *)a
  call,        // text(...), also for an instruction that has no operator
  method,      // a.text(...)
  create,      // new T(...)
  new_array,   // new text[a]
  array,       // new T { ... }
  allocate,    // an object of T, on which `construct` is yet to run
  construct,   // runs a constructor of `text` on a, with ...; on `this`, it is base(...) or this(...)
  select,      // a ? b : c. From a front end, all three are evaluated, so they must have no effect
  // The rest are not for front ends.
  logical_and, logical_or, coalesce,
  assign,    // a = b; or, as in +=, with the Op that `number` is
  step,      // a++ or a--, as `number` is add or subtract; b is 1
  sequence,  // a, b
  lock, unlock,
};
// clang-format on

struct Value {
  Op op = Op::null;
  Type type;
  std::vector<Value> operands;
  std::string text;  // raw: it is escaped when printed
  uint64_t number = 0;
  Effect effect = Effect::none;
  // What its user takes it for, such as a parameter's type. By this a 0 is false, null, '\0' or 0.0f.
  // That of what is assigned, returned or tested need not be given.
  Type wanted;
  bool is_unsigned = false;  // divides, shifts, compares or widens integers as unsigned; of floats, true for NaN
  bool is_checked = false;   // throws on overflow
  bool is_implicit = false;  // a cast that source code does not spell, such as boxing
  bool is_base = false;      // a method of the base class, called on `this` without dispatch
  bool is_property = false;  // a `method` or `call` named get_X or set_X that reads as X, or as a[...] for an indexer

  bool is(Op other) const { return op == other; }
};

Value variable(uint32_t number);
Value number(int64_t value, Type type = {});
Value string_literal(std::string text);
// With the usual effect of `op`: calls write; fields, elements, integer division and casts of references throw;
// a name reads. Set `effect` afterwards where it is otherwise.
Value make(Op op, Type type, std::vector<Value> operands = {}, std::string text = {});
// The value, with `wanted` set.
Value as(Type wanted, Value value);

enum class Action : uint8_t {
  assign,       // `value` to `place`: a variable, name, field, element or indirect
  evaluate,     // `value`
  jump,         // to the one target. Leaving a region runs its `finally`
  branch,       // to the one target if `value` is true, not zero or not null
  switch_on,    // to the target of the key that `value` has, else to the next instruction
  leave,        // return, with `value` if there is one
  raise,        // throw `value`; with none, throw the caught exception again
  trap,         // `value`, such as a call of unreachable(), after which nothing runs
  end_finally,  // or of a fault handler
  end_filter,   // `value` says whether the handler is entered
  lock,         // enters the monitor of `value`
  unlock,
};

struct Instruction {
  Address address;  // ascending; several may share one
  Action action = Action::evaluate;
  std::optional<Value> value;
  std::optional<Value> place;
  std::vector<Address> targets;  // each means the first instruction at or after it
  std::vector<int64_t> keys;     // one for each target of a switch
  bool is_added = false;         // its address is made up, past the end of the code, and is not shown
};

enum class Role : uint8_t {
  temporary,  // a slot or a register: split into its separate uses, each with an inferred type
  local,      // declared: it keeps its type. In the C style it starts as zero, and is split as a temporary is
  parameter,  // in order. One that is `is_reused` may later hold something else
  self,       // this
};

struct Variable {
  Role role = Role::temporary;
  Type type;
  std::string name;  // from the file, if it has one
  bool is_reused = false;
};

// What debug information calls a temporary over a stretch of code.
struct LocalName {
  uint32_t variable = 0;
  AddressRange range;
  std::string name;
  Type type;
};

enum class HandlerKind : uint8_t { typed, filtered, finally, fault };

// Where ranges overlap, the handler that is tried first comes first. Many may share an entry.
struct Handler {
  AddressRange guarded;
  HandlerKind kind = HandlerKind::typed;
  Address entry;
  std::string type;  // that it catches; empty for all
  Address filter;    // where its code starts
  Address end;       // of the handler's own code, if the file says
};

struct Method {
  Style style = Style::csharp;
  std::vector<std::string> preamble;  // lines above the heading: attributes, comments
  // The heading is `heading(parameters)`, as in "public static int Demo.Add".
  std::string heading;
  std::string owner;  // the name of its class as types and `construct` spell it. "owner." is dropped from names
  Type result{Kind::none};
  std::vector<Variable> variables;
  std::vector<LocalName> local_names;
  std::vector<Instruction> instructions;  // none for an abstract or native method
  std::vector<Handler> handlers;
  std::vector<std::string> limitations;  // sentences on what could not be lifted

  uint32_t add(Variable variable);
  void assign(Address address, Value place, Value value);
  void emit(Address address, Action action, std::optional<Value> value = {}, std::vector<Address> targets = {});
};

}  // namespace rea::bytecode
