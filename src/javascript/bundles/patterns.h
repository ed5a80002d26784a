#pragma once

// Small questions about nodes. Each takes null, so that they can be chained over a damaged tree.

#include "javascript/script.h"

namespace rea::javascript::bundles {

// Null unless, without its parentheses, it is of that kind.
inline const Node* as(const Node* node, Kind kind) {
  return node != nullptr && node->bare().kind == kind ? &node->bare() : nullptr;
}

inline const Node* part(const Node* node, Field field) {
  const Node* child = node != nullptr ? node->child(field) : nullptr;
  return child != nullptr ? &child->bare() : nullptr;
}

inline const Node* item(const Node* list, size_t number) {
  const Node* child = list != nullptr ? list->child_at(number) : nullptr;
  return child != nullptr ? &child->bare() : nullptr;
}

inline const Node* argument(const Node* call, size_t number) { return item(part(call, Field::arguments), number); }

inline const Node* parameter(const Node* function, size_t number) {
  const Node* only = part(function, Field::parameter);
  return only != nullptr && number == 0 ? only : item(part(function, Field::parameters), number);
}

// The first that starts at or after `offset`.
inline const Node* node_from(const Syntax& syntax, uint32_t offset) {
  return std::to_address(
      std::ranges::lower_bound(syntax.nodes.begin() + 1, syntax.nodes.end(), offset, {}, &Node::start));
}

inline bool is_function(const Node* node) { return node != nullptr && node->is_function(); }

inline bool is_same_variable(const Node* left, const Node* right) {
  return left != nullptr && right != nullptr && left->is_variable() && right->is_variable() &&
         left->link == right->link && left->link != Node::none;
}

// Of an identifier, a literal or a template with no substitution; otherwise empty.
inline std::string word_of(const Syntax& syntax, const Node* node) {
  if (node == nullptr) return {};
  if (node->kind == Kind::template_string && node->count == 2) return syntax.value_of(node[1]);
  return syntax.key_of(*node).value_or("");
}

// The `b` of `a.b` or `a["b"]`; otherwise empty.
inline std::string property_of(const Syntax& syntax, const Node* node) {
  const Node* index = part(as(node, Kind::subscript), Field::index);
  return word_of(syntax,
                 index != nullptr && !index->is_variable() ? index : part(as(node, Kind::member), Field::property));
}

// Of a member of an object literal.
inline std::string key_in(const Syntax& syntax, const Node& member) {
  return word_of(syntax, member.kind == Kind::shorthand
                             ? &member
                             : part(&member, member.kind == Kind::method ? Field::name : Field::key));
}

inline const Node* value_in(const Node& member) {
  return member.kind == Kind::pair ? part(&member, Field::value) : &member;
}

}  // namespace rea::javascript::bundles
