#include "javascript/facts/findings.h"

namespace rea::javascript {

const Node& site_of(const Node& node) {
  const Node* callee = node.kind == Kind::jsx_opening ? node.child(Field::name) : node.child(Field::function);
  const Node* bare = callee != nullptr ? &callee->bare() : nullptr;
  const Node* name = bare == nullptr              ? nullptr
                     : bare->kind == Kind::member ? bare->child(Field::property)
                     : bare->count == 1           ? bare
                                                  : node.child(Field::arguments);
  return *(name != nullptr ? name : &node);
}

}  // namespace rea::javascript
