#pragma once

// Small static functions for what C has no operator for. None needs a library.

#include <string>
#include <unordered_map>

#include "native/decompile/c/file/identifiers.h"
#include "native/decompile/c/syntax.h"
#include "native/load/image.h"

namespace rea::native::c {

// Each method gives the name of a helper, and defines it the first time.
class Helpers {
 public:
  Helpers(Architecture architecture, Identifiers& identifiers, const TypeSpelling& types)
      : architecture_(architecture), identifiers_(identifiers), types_(types) {}

  // It gives a value of the builtin's size, but not of its type. Nothing for an operation that has no helper.
  std::optional<std::string> builtin(const Expression& expression);
  std::string reinterpret(Type from, Type to);
  // It takes a text that says why, and never returns.
  std::string trap();
  // In `definition`, @ stands for the name.
  std::string define(const std::string& wanted_name, const std::string& definition);

  const std::string& definitions() const { return definitions_; }

 private:
  Architecture architecture_;
  Identifiers& identifiers_;
  const TypeSpelling& types_;
  std::unordered_map<std::string, std::string> names_;  // by definition
  std::string definitions_;
};

inline constexpr size_t system_call_operands = 7;

}  // namespace rea::native::c
