#include "javascript/facts/findings.h"

namespace rea::javascript {

const Node& site_of(const Node& node) {
  const Node* callee = node.kind == Kind::jsx_opening ? node.child(Field::name) : node.child(Field::function);
  if (callee == nullptr) return node;
  const Node& bare = callee->bare();
  const Node* name = bare.kind == Kind::member ? bare.child(Field::property)
                     : bare.count == 1         ? &bare
                                               : node.child(Field::arguments);
  return name != nullptr ? *name : node;
}

}  // namespace rea::javascript
