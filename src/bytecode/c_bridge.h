#pragma once

// Carries values through the native decompiler's structuring, which works on C.
//
// Tests, assignments and integer arithmetic become their like in C, so that it can find loops and switches. Any other
// value is opaque: a number in a table, with its operands, and with side effects if it has any effect at all.

#include <unordered_map>

#include "bytecode/graph.h"
#include "native/decompile/c/tree.h"

namespace rea::bytecode {

class CBridge {
 public:
  explicit CBridge(const Graph& graph);

  native::c::Expression to_c(Value value);
  Value from_c(const native::c::Expression& expression) const;
  // The same value, in a form of which C can tell nothing.
  native::c::Expression hidden(Value value);

 private:
  native::c::Type c_type(const Type& type);
  Type type_of(native::c::Type type) const;
  native::c::Expression opaque(Value value);

  const Graph& graph_;
  std::vector<bool> is_shared_;  // a variable that is named in several scopes, which are structured one by one
  native::c::TypeTable table_{8};
  std::map<std::pair<Kind, std::string>, native::c::Type> c_types_;
  std::unordered_map<native::c::Type, Type> types_;
  std::unordered_map<std::string, uint64_t> numbers_;
  std::vector<Value> shells_;  // without their operands
};

}  // namespace rea::bytecode
