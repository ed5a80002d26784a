#pragma once

// A syntax tree in one array, a tenth the size of tree-sitter's own. JavaScript, JSX and TypeScript share its kinds.
// Keywords and punctuation have no nodes: they are the text between a node's children.

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rea::javascript {

enum class Dialect : uint8_t { javascript, typescript, tsx };

struct Span {
  uint32_t start = 0;
  uint32_t end = 0;

  uint32_t size() const { return end - start; }
};

// clang-format off
enum class Kind : uint8_t {
  other, error, type, program,
  // Leaves. A `shorthand` is both a key and a variable, in an object or a pattern.
  identifier, property, shorthand, label, string, fragment, number, regex, boolean, nothing, this_value, super,
  import_keyword, meta_property,
  function_declaration, function_expression, arrow_function, method, parameters, parameter,
  class_declaration, class_expression, heritage, class_body, field_definition, static_block,
  object, pair, computed_key, array, spread, template_string, substitution,
  object_pattern, array_pattern, default_pattern, rest_pattern,
  member, subscript, call, construction, arguments,
  assignment, augmented_assignment, update, unary, binary, ternary, sequence,
  yield,
  transparent,  // parentheses, `await` and TypeScript's casts
  block, declaration, declarator, expression_statement, return_statement, if_statement, else_clause, for_statement,
  for_each, while_statement, do_statement, switch_statement, switch_body, switch_case, try_statement, catch_clause,
  with_statement, labeled_statement, statement,
  import_statement, import_clause, namespace_import, named_imports, import_specifier, import_require,
  export_statement, export_clause, export_specifier, namespace_export,
  jsx_element, jsx_opening, jsx_closing, jsx_attribute, jsx_expression,
  enum_declaration, enum_body, namespace_declaration,
};

enum class Field : uint8_t {
  none, alias, alternative, arguments, body, condition, consequence, declaration, function, index, key, left, name,
  object, parameter, parameters, property, right, source, value,
};

// Keywords and operators that a node has as its own.
enum class Mark : uint16_t {
  is_static = 1, getter = 2, setter = 4, is_default = 8, var = 16, lexical = 32, of = 64, plus = 128,
  logical = 256,   // ||, && or ??, or an assignment with one
  negation = 512, is_void = 1024,
  declares = 2048,  // an identifier that is a declaration
  assigns = 4096,   // an identifier that is written
  is_property = 8192,  // a constructor's parameter that TypeScript makes a property of
};
// clang-format on

struct Node : Span {
  static constexpr uint32_t none = UINT32_MAX;

  class Iterator {
   public:
    using value_type = Node;
    using difference_type = ptrdiff_t;

    explicit Iterator(const Node* node = nullptr) : node_(node) {}
    const Node& operator*() const { return *node_; }
    Iterator& operator++() { return *this = Iterator(node_ + node_->count); }
    Iterator operator++(int) { return std::exchange(*this, Iterator(node_ + node_->count)); }
    bool operator==(const Iterator&) const = default;

   private:
    const Node* node_;
  };

  uint32_t count = 1;    // of itself and all below it, which follow it in the array
  uint32_t link = none;  // once scopes are found: an identifier's binding, or a function's number
  Kind kind = Kind::other;
  Field field = Field::none;  // what it is to its parent
  uint16_t marks = 0;

  bool has(Mark mark) const { return (marks & static_cast<uint16_t>(mark)) != 0; }
  void set(Mark mark) { marks |= static_cast<uint16_t>(mark); }
  bool is_function() const { return kind >= Kind::function_declaration && kind <= Kind::method; }
  bool is_class() const { return kind == Kind::class_declaration || kind == Kind::class_expression; }
  bool is_variable() const { return kind == Kind::identifier || kind == Kind::shorthand; }
  bool holds(const Node& other) const { return this <= &other && &other < this + count; }

  auto children() const { return std::ranges::subrange(Iterator(this + 1), Iterator(this + count)); }
  auto no_children() const { return std::ranges::subrange(Iterator(this), Iterator(this)); }
  std::span<const Node> descendants() const { return {this + 1, count - 1}; }
  // Each is null if there is none.
  const Node* child(Field wanted) const;
  const Node* child(Kind wanted) const;
  const Node* child_at(size_t number) const;
  // The expression itself, inside any parentheses and casts, and at the end of any sequence.
  const Node& bare() const;
};

struct Syntax {
  // Deeper nodes are cut off, as errors, so that a pass may recurse.
  static constexpr uint32_t deepest = 3000;

  std::string_view text;
  Dialect dialect = Dialect::javascript;
  std::vector<Node> nodes;  // in preorder, from the program
  std::vector<Span> comments;
  std::vector<Span> errors;  // what could not be parsed; sound code inside one still has its nodes
  std::vector<Span> too_deep;

  const Node& root() const { return nodes.front(); }
  std::string_view text_of(Span span) const { return text.substr(span.start, span.size()); }
  // Of a string or a fragment, with its escapes undone.
  std::string value_of(const Node& node) const;
  // What a property, a string or a number stands for as a key.
  std::optional<std::string> key_of(const Node& node) const;
};

// Each part is parsed by itself, and all their statements are put under one root.
Syntax parse(std::string_view text, std::span<const Span> parts, Dialect dialect);
Syntax parse(std::string_view text, Dialect dialect);
// By the grammar that `name` suggests, or by another if that leaves less unparsed.
Syntax parse_any(std::string_view text, std::string_view name);

}  // namespace rea::javascript
