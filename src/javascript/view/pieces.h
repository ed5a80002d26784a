#pragma once

// The tokens that the syntax tree leaves between its nodes.

#include "javascript/syntax.h"

namespace rea::javascript {

inline bool is_in_word(char byte) {
  return (byte & 0x80) != 0 || byte == '_' || byte == '$' || (byte >= '0' && byte <= '9') ||
         ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

inline std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

// A child of a node, or a keyword or punctuator of the node's own.
struct Piece : Span {
  const Node* node = nullptr;
  std::string_view token;  // empty for a child
};

// Whether a node is taken whole: one token, a type, or what was too deep to keep.
bool is_leaf(const Node& node);
// In order, with no comments.
std::vector<Piece> pieces_of(const Syntax& syntax, const Node& node);

// Of a number literal. Nothing for what is none, or a BigInt.
std::optional<double> number_value(std::string_view spelling);

}  // namespace rea::javascript
