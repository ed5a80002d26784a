#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "native/decompile/c/tree.h"

namespace rea::native::c {

// Where a reader is told of each variable.
struct Declarations {
  std::vector<bool> is_used;  // by number
  std::vector<size_t> at_top;
  // Assignments that declare their variable: each comes before all its uses, on every path, and in their scope.
  std::unordered_set<const Statement*> assignments;
};

Declarations place_declarations(std::span<const Variable> variables, std::span<const Statement> body);

}  // namespace rea::native::c
