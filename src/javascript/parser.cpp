// Runs tree-sitter, and copies its tree into ours.

#include <tree_sitter/api.h>

#include "base/text.h"
#include "javascript/syntax.h"

extern "C" {
const TSLanguage* tree_sitter_javascript();
const TSLanguage* tree_sitter_typescript();
const TSLanguage* tree_sitter_tsx();
}

namespace rea::javascript {
namespace {

// clang-format off
constexpr auto kinds = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::program, "program"},
    {Kind::type, "type_annotation type_arguments type_parameters type_alias_declaration interface_declaration "
                 "ambient_declaration function_signature method_signature abstract_method_signature index_signature "
                 "implements_clause asserts_annotation type_predicate_annotation type_identifier predefined_type "
                 "generic_type array_type object_type union_type intersection_type function_type literal_type "
                 "tuple_type type_query lookup_type nested_type_identifier parenthesized_type conditional_type "
                 "index_type_query readonly_type constructor_type template_literal_type this_type"},
    {Kind::identifier, "identifier"},
    {Kind::property, "property_identifier private_property_identifier"},
    {Kind::shorthand, "shorthand_property_identifier shorthand_property_identifier_pattern"},
    {Kind::label, "statement_identifier"},
    {Kind::string, "string"},
    {Kind::fragment, "string_fragment escape_sequence jsx_text"},
    {Kind::number, "number"},
    {Kind::regex, "regex"},
    {Kind::boolean, "true false"},
    {Kind::nothing, "null undefined"},
    {Kind::this_value, "this"},
    {Kind::super, "super"},
    {Kind::import_keyword, "import"},
    {Kind::meta_property, "meta_property"},
    {Kind::function_declaration, "function_declaration generator_function_declaration"},
    {Kind::function_expression, "function_expression generator_function"},
    {Kind::arrow_function, "arrow_function"},
    {Kind::method, "method_definition"},
    {Kind::parameters, "formal_parameters"},
    {Kind::parameter, "required_parameter optional_parameter"},
    {Kind::class_declaration, "class_declaration abstract_class_declaration"},
    {Kind::class_expression, "class"},
    {Kind::heritage, "class_heritage extends_clause"},
    {Kind::class_body, "class_body"},
    {Kind::field_definition, "field_definition public_field_definition"},
    {Kind::static_block, "class_static_block"},
    {Kind::object, "object"},
    {Kind::pair, "pair pair_pattern enum_assignment"},
    {Kind::computed_key, "computed_property_name"},
    {Kind::array, "array"},
    {Kind::spread, "spread_element"},
    {Kind::template_string, "template_string"},
    {Kind::substitution, "template_substitution"},
    {Kind::object_pattern, "object_pattern"},
    {Kind::array_pattern, "array_pattern"},
    {Kind::default_pattern, "assignment_pattern object_assignment_pattern"},
    {Kind::rest_pattern, "rest_pattern"},
    {Kind::member, "member_expression nested_identifier"},
    {Kind::subscript, "subscript_expression"},
    {Kind::call, "call_expression"},
    {Kind::construction, "new_expression"},
    {Kind::arguments, "arguments"},
    {Kind::assignment, "assignment_expression"},
    {Kind::augmented_assignment, "augmented_assignment_expression"},
    {Kind::update, "update_expression"},
    {Kind::unary, "unary_expression"},
    {Kind::binary, "binary_expression"},
    {Kind::ternary, "ternary_expression"},
    {Kind::sequence, "sequence_expression"},
    {Kind::transparent, "parenthesized_expression await_expression as_expression satisfies_expression "
                        "non_null_expression type_assertion instantiation_expression"},
    {Kind::yield, "yield_expression"},
    {Kind::block, "statement_block"},
    {Kind::declaration, "variable_declaration lexical_declaration"},
    {Kind::declarator, "variable_declarator"},
    {Kind::expression_statement, "expression_statement"},
    {Kind::return_statement, "return_statement"},
    {Kind::if_statement, "if_statement"},
    {Kind::else_clause, "else_clause"},
    {Kind::for_statement, "for_statement"},
    {Kind::for_each, "for_in_statement"},
    {Kind::while_statement, "while_statement"},
    {Kind::do_statement, "do_statement"},
    {Kind::switch_statement, "switch_statement"},
    {Kind::switch_body, "switch_body"},
    {Kind::switch_case, "switch_case switch_default"},
    {Kind::try_statement, "try_statement"},
    {Kind::catch_clause, "catch_clause"},
    {Kind::with_statement, "with_statement"},
    {Kind::labeled_statement, "labeled_statement"},
    {Kind::statement, "break_statement continue_statement throw_statement debugger_statement empty_statement"},
    {Kind::import_statement, "import_statement"},
    {Kind::import_clause, "import_clause"},
    {Kind::namespace_import, "namespace_import"},
    {Kind::named_imports, "named_imports"},
    {Kind::import_specifier, "import_specifier"},
    {Kind::import_require, "import_require_clause"},
    {Kind::export_statement, "export_statement"},
    {Kind::export_clause, "export_clause"},
    {Kind::export_specifier, "export_specifier"},
    {Kind::namespace_export, "namespace_export"},
    {Kind::jsx_element, "jsx_element"},
    {Kind::jsx_opening, "jsx_opening_element jsx_self_closing_element"},
    {Kind::jsx_closing, "jsx_closing_element"},
    {Kind::jsx_attribute, "jsx_attribute"},
    {Kind::jsx_expression, "jsx_expression"},
    {Kind::enum_declaration, "enum_declaration"},
    {Kind::enum_body, "enum_body"},
    {Kind::namespace_declaration, "internal_module module"},
});

constexpr auto fields = std::to_array<std::pair<Field, std::string_view>>({
    {Field::alias, "alias"}, {Field::alternative, "alternative"}, {Field::arguments, "arguments"},
    {Field::body, "body"}, {Field::condition, "condition"}, {Field::consequence, "consequence"},
    {Field::declaration, "declaration"}, {Field::function, "function constructor"}, {Field::index, "index"},
    {Field::key, "key"}, {Field::left, "left pattern"}, {Field::name, "name"}, {Field::object, "object"},
    {Field::parameter, "parameter"}, {Field::parameters, "parameters"}, {Field::property, "property"},
    {Field::right, "right"}, {Field::source, "source"}, {Field::value, "value"},
});

constexpr auto marks = std::to_array<std::pair<Mark, std::string_view>>({
    {Mark::is_static, "static"}, {Mark::getter, "get"}, {Mark::setter, "set"}, {Mark::is_default, "default"},
    {Mark::var, "var"}, {Mark::lexical, "let const"}, {Mark::of, "of"}, {Mark::plus, "+ +="},
    {Mark::logical, "|| && ?? ||= &&= ?\?="}, {Mark::negation, "!"}, {Mark::is_void, "void"},
    {Mark::is_property, "readonly accessibility_modifier"},
});
// clang-format on

template <class Value, size_t size>
std::map<std::string_view, Value> by_word(const std::array<std::pair<Value, std::string_view>, size>& table) {
  std::map<std::string_view, Value> values;
  for (const auto& [value, words] : table) {
    for (const std::string_view word : split(words, ' ')) values[word] = value;
  }
  return values;
}

struct Grammar {
  struct Symbol {
    Kind kind = Kind::other;
    Mark mark{};
    bool is_named = true;
    bool is_comment = false;
  };

  explicit Grammar(const TSLanguage* language) : language(language) {
    auto kind_of = by_word(kinds);
    auto mark_of = by_word(marks);
    auto field_of = by_word(fields);
    for (uint32_t symbol = 0; symbol < ts_language_symbol_count(language); ++symbol) {
      const std::string_view name = ts_language_symbol_name(language, symbol);
      symbols.push_back({kind_of[name], mark_of[name], ts_language_symbol_type(language, symbol) == TSSymbolTypeRegular,
                         name == "comment" || name == "html_comment" || name == "hash_bang_line"});
    }
    for (uint32_t id = 1; id <= ts_language_field_count(language); ++id)
      field_ids.push_back(field_of[ts_language_field_name_for_id(language, id)]);
  }

  static const Grammar& of(Dialect dialect) {
    static const Grammar javascript(tree_sitter_javascript());
    if (dialect == Dialect::javascript) return javascript;
    static const Grammar typescript(tree_sitter_typescript()), tsx(tree_sitter_tsx());
    return dialect == Dialect::typescript ? typescript : tsx;
  }

  const TSLanguage* language;
  std::vector<Symbol> symbols;
  std::vector<Field> field_ids{Field::none};
};

class Copier {
 public:
  Copier(Syntax& syntax, const TSTree* tree, uint32_t offset)
      : syntax_(syntax),
        grammar_(Grammar::of(syntax.dialect)),
        offset_(offset),
        cursor_(ts_tree_cursor_new(ts_tree_root_node(tree))) {}
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier() { ts_tree_cursor_delete(&cursor_); }

  void copy() {
    ts_node_symbol(ts_tree_cursor_current_node(&cursor_)) == error_symbol ? add(0, 1) : add_children(0, 1);
  }

 private:
  static constexpr TSSymbol error_symbol = UINT16_MAX;

  void add_children(size_t parent, uint32_t depth) {
    if (!ts_tree_cursor_goto_first_child(&cursor_)) return;
    do add(parent, depth);
    while (ts_tree_cursor_goto_next_sibling(&cursor_));
    ts_tree_cursor_goto_parent(&cursor_);
  }

  void add(size_t parent, uint32_t depth) {
    const TSNode found = ts_tree_cursor_current_node(&cursor_);
    const TSSymbol id = ts_node_symbol(found);
    const Grammar::Symbol symbol = id < grammar_.symbols.size() ? grammar_.symbols[id] : Grammar::Symbol{Kind::error};
    const Span span{offset_ + ts_node_start_byte(found), offset_ + ts_node_end_byte(found)};
    std::vector<Node>& nodes = syntax_.nodes;
    nodes[parent].set(symbol.mark);
    const bool is_missing = span.size() == 0 && ts_node_is_missing(found);
    const bool is_declared = !syntax_.errors.empty() && syntax_.errors.back().end >= span.end;
    if ((symbol.kind == Kind::error || is_missing) && !is_declared) syntax_.errors.push_back(span);
    if (symbol.is_comment) return syntax_.comments.push_back(span);
    if (!symbol.is_named) return;
    if (symbol.kind == Kind::fragment && nodes.back().kind == Kind::fragment && nodes.back().end == span.start) {
      nodes.back().end = span.end;
      return;
    }
    const size_t number = nodes.size();
    Node& node = nodes.emplace_back(Node{span});
    node.kind = symbol.kind;
    node.field = grammar_.field_ids[ts_tree_cursor_current_field_id(&cursor_)];
    if (node.kind == Kind::type && node.field == Field::name) node.kind = Kind::identifier;
    if (node.kind == Kind::type || (node.kind >= Kind::identifier && node.kind <= Kind::meta_property)) return;
    if (depth >= Syntax::deepest) {
      node.kind = Kind::error;
      return syntax_.too_deep.push_back(span);
    }
    add_children(number, depth + 1);
    nodes[number].count = nodes.size() - number;
  }

  Syntax& syntax_;
  const Grammar& grammar_;
  uint32_t offset_;
  TSTreeCursor cursor_;
};

uint64_t unparsed(const Syntax& syntax) {
  uint64_t size = 0;
  for (const Span& error : syntax.errors) size += error.size() + 1;
  return size;
}

}  // namespace

Syntax parse(std::string_view text, std::span<const Span> parts, Dialect dialect) {
  Syntax syntax{text, dialect, {Node{{0, static_cast<uint32_t>(text.size())}}}};
  const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), Grammar::of(dialect).language);
  for (const Span& part : parts) {
    const std::unique_ptr<TSTree, decltype(&ts_tree_delete)> tree(
        ts_parser_parse_string(parser.get(), nullptr, text.data() + part.start, part.size()), ts_tree_delete);
    Copier(syntax, tree.get(), part.start).copy();
  }
  syntax.nodes[0].kind = Kind::program;
  syntax.nodes[0].count = syntax.nodes.size();
  syntax.nodes.shrink_to_fit();
  return syntax;
}

Syntax parse(std::string_view text, Dialect dialect) {
  return parse(text, std::array{Span{0, static_cast<uint32_t>(text.size())}}, dialect);
}

Syntax parse_any(std::string_view text, std::string_view name) {
  const std::string ending = lowercase(name.substr(name.rfind('.') + 1));
  const Dialect first = ending == "tsx"          ? Dialect::tsx
                        : ending.ends_with("ts") ? Dialect::typescript
                                                 : Dialect::javascript;
  Syntax best = parse(text, first);
  // A name is believed over a slip or two, since each grammar costs a pass.
  const uint64_t allowed = name.empty() ? 0 : text.size() / 200;
  for (const Dialect dialect : {Dialect::tsx, Dialect::typescript}) {
    if (dialect == first || unparsed(best) <= allowed) continue;
    if (Syntax other = parse(text, dialect); unparsed(other) < unparsed(best)) best = std::move(other);
  }
  return best;
}

}  // namespace rea::javascript
