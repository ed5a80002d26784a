#pragma once

#include "javascript/syntax.h"

namespace rea::javascript {

struct Binding {
  const Node* declaration;      // its first
  const Node* scope;            // the function, block, loop, clause or class that it belongs to
  const Node* value = nullptr;  // the function or class that it is declared as, or its initialiser
  uint32_t function = 0;        // that holds the scope
  bool is_parameter = false;
  bool is_reassigned = false;
};

struct FunctionScope {
  const Node* node;  // the program, for the first
  uint32_t parent = Node::none;
};

struct Scopes {
  std::vector<FunctionScope> functions;  // in order of start
  std::vector<Binding> bindings;

  // Null for a global, and for what is no variable.
  const Binding* binding_of(const Node& node) const {
    return node.is_variable() && node.link != Node::none ? &bindings[node.link] : nullptr;
  }
};

// Sets each node's `link`, and marks the identifiers that declare or assign.
Scopes find_scopes(Syntax& syntax);

}  // namespace rea::javascript
