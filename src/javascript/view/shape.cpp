// A function's tokens, less all that spacing or a minifier's choice of names would change.
//
// Each keyword, property, global and literal starts a line, since a line's first word is what functions are matched by:
//
//     async e => n.clipboard.writeText(e, "x")     async ( v0 ) => outer .
//                                                  .clipboard .
//                                                  .writeText ( v0 ,
//                                                  string )            "x"
//
// Nothing is dropped that could matter. What is taken out of a line is listed as an address, for the comparison to
// pair: outer variables, inner functions, short private names, and scripts that are named by their hash.

#include "javascript/view/shape.h"

#include <fmt/core.h>

#include <cmath>

#include "base/digest.h"
#include "base/text.h"
#include "javascript/view/excerpt.h"
#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

constexpr size_t longest_minified_name = 2;
constexpr size_t longest_string_kept = 200;

// Whether it ends with a semicolon, written or not.
bool is_simple_statement(const Node& node) {
  return node.kind == Kind::expression_statement || node.kind == Kind::return_statement ||
         node.kind == Kind::declaration || node.kind == Kind::statement || node.kind == Kind::do_statement ||
         node.kind == Kind::import_statement || node.kind == Kind::export_statement ||
         node.kind == Kind::field_definition;
}

class ShapeMaker {
 public:
  ShapeMaker(const Files& files, const CodeIndex& index, const OutlinedFunction& function)
      : files_(files), index_(index), function_(function), excerpt_(function, 0), syntax_(excerpt_.syntax()) {}

  FunctionShape make() && {
    visit(excerpt_.root());
    shape_.is_whole = syntax_.errors.empty() && syntax_.too_deep.empty();
    return std::move(shape_);
  }

 private:
  void start_line(Span at, std::string code) {
    shape_.lines.push_back({excerpt_.address_of(at.start), std::move(code)});
    is_line_open_ = true;
  }

  void add(Span at, std::string_view word) {
    if (!is_line_open_) return start_line(at, std::string(word));
    shape_.lines.back().code.append(" ").append(word);
  }

  // In a shape, a question mark comes before a landmark.
  void add_token(Span at, std::string_view token) {
    if (is_in_word(token[0])) return start_line(at, std::string(token));
    std::string word;
    for (const char sign : token) word += sign == '?' ? std::string_view("¿") : std::string_view(&sign, 1);
    add(at, word);
    if (token == ";") is_line_open_ = false;
  }

  void add_text(const Node& node, std::string kind, std::string_view text) {
    start_line(node, std::move(kind));
    shape_.lines.back().strings = in_quotes(shortened(text, longest_string_kept));
    if (text.size() > longest_string_kept) shape_.lines.back().strings += sha256(as_bytes(text));
  }

  void add_string(const Node& node) {
    std::string value = syntax_.value_of(node);
    // Each lone surrogate reads as this.
    if (value.contains("\ufffd")) return add_text(node, "spelled", syntax_.text_of(node));
    const auto hashed = files_.hashed_script(value);
    if (hashed) {
      value.erase(value.rfind(hashed->hash), hashed->hash.size());
      shape_.functions.push_back(hashed->file->top_level());
    }
    add_text(node, hashed ? "script" : "string", value);
  }

  void add_number(const Node& node) {
    const std::optional<double> value = number_value(syntax_.text_of(node));
    if (!value) return start_line(node, "big " + lowercase(syntax_.text_of(node)));
    const bool is_whole = *value < 1e19 && *value == std::floor(*value);
    start_line(node, is_whole ? "number " + hex(static_cast<uint64_t>(*value))
                              : "fraction " + hex(std::bit_cast<uint64_t>(*value)));
  }

  void add_key(const Node& node) {
    const std::string_view name = syntax_.text_of(node);
    if (!name.starts_with('#') || name.size() > 1 + longest_minified_name)
      return start_line(node, fmt::format(".{}", name));
    add(node, "#");
    shape_.globals.push_back(files_.first_use(excerpt_.file(), name));
  }

  // What an unminified file declares at its top level, another script may use.
  bool keeps_name(const Binding& binding) const {
    return excerpt_.is_known_by_name(binding) ||
           (binding.scope->kind == Kind::program && !function_.outline.is_minified &&
            binding.declaration->size() > longest_minified_name);
  }

  void add_local(const Node& node, const Binding& binding) {
    const auto [known, is_new] = locals_.try_emplace(&binding, locals_.size());
    add(node, fmt::format("v{}", known->second));
    if (!is_new) return;
    if (keeps_name(binding)) add(node, fmt::format("named {}", syntax_.text_of(node)));
    // This ties what the inner functions call an outer variable to one of ours.
    if (!function_.inner.empty()) shape_.globals.push_back(excerpt_.address_of(binding));
  }

  void add_variable(const Node& node) {
    if (const Binding* binding = excerpt_.scopes().binding_of(node)) return add_local(node, *binding);
    const std::optional<Excerpt::Outer> outer = excerpt_.outer_referent(node, index_);
    if (!outer || excerpt_.has_dynamic_scope()) {
      start_line(node, fmt::format("{0} ? {0}", syntax_.text_of(node)));
      is_line_open_ = false;
    }
    if (!outer) return;
    add(node, "outer");
    (outer->is_function ? shape_.functions : shape_.globals).push_back(outer->address);
  }

  void add_identifier(const Node& node) {
    const bool is_imported = is_whole_specifier(node, Kind::import_specifier);
    if (node.kind == Kind::shorthand || is_imported) add_key(node), add_token(node, is_imported ? "as" : ":");
    if (node.field == Field::parameter && (&node - 1)->kind == Kind::arrow_function)
      return add(node, "("), add_variable(node), add(node, ")");
    add_variable(node);
    if (is_whole_specifier(node, Kind::export_specifier)) add_token(node, "as"), add_key(node);
  }

  // A label is told by how far out it is.
  void add_label(const Node& node) {
    const auto found = std::ranges::find(labels_.rbegin(), labels_.rend(), syntax_.text_of(node));
    add(node, fmt::format("label{}", found - labels_.rbegin()));
  }

  void add_leaf(const Node& node) {
    std::string text(node.is_variable() || node.kind == Kind::string ? "" : syntax_.text_of(node));
    std::erase(text, '\r');
    switch (node.kind) {
      case Kind::identifier:
      case Kind::shorthand:
        return add_identifier(node);
      case Kind::property:
        return add_key(node);
      case Kind::label:
        return add_label(node);
      case Kind::string:
        return add_string(node);
      case Kind::number:
        return add_number(node);
      case Kind::type:
        return add_text(node, "type", single_spaced(text));
      case Kind::fragment:
      case Kind::regex:
      case Kind::error:
        return add_text(node, node.kind == Kind::regex ? "pattern" : "text", text);
      default:
        return start_line(node, std::move(text));
    }
  }

  void add_inner_function(const Node& node) {
    start_line(node, "inner");
    shape_.functions.push_back(excerpt_.address_of(node.start));
    if (const Node* name = node.child(Field::name); name != nullptr && node.kind == Kind::function_declaration)
      add_variable(*name);
  }

  // Space between the children of an element is its text.
  void add_spacing(const Node& element) {
    uint32_t at = element.start;
    for (const Node& child : element.children()) {
      const std::string_view space = syntax_.text_of({std::exchange(at, child.end), child.start});
      add(child, !space.empty() && !space.contains('\n') ? "space" : "none");
    }
  }

  void visit(const Node& node) {
    if (is_leaf(node)) return add_leaf(node);
    if (node.is_function() && &node != &excerpt_.root()) return add_inner_function(node);
    const bool is_labeled = node.kind == Kind::labeled_statement && node.count > 1;
    if (is_labeled) labels_.push_back(syntax_.text_of(*node.child_at(0)));
    if (node.kind == Kind::jsx_element) add_spacing(node);
    const std::vector<Piece> pieces = pieces_of(syntax_, node);
    for (size_t place = 0; place < pieces.size(); ++place) {
      const Piece& piece = pieces[place];
      const bool is_trailing_comma = piece.token == "," && place > 0 && place + 2 == pieces.size() &&
                                     pieces[place - 1].node != nullptr && pieces.back().node == nullptr;
      const bool follows_member = piece.token == ";" && node.kind == Kind::class_body;
      if (piece.node != nullptr) visit(*piece.node);
      if (piece.node == nullptr && !is_trailing_comma && !follows_member) add_token(piece, piece.token);
    }
    if (is_simple_statement(node) && (pieces.empty() || pieces.back().token != ";")) add_token(node, ";");
    if (is_labeled) labels_.pop_back();
  }

  const Files& files_;
  const CodeIndex& index_;
  const OutlinedFunction& function_;
  const Excerpt excerpt_;
  const Syntax& syntax_;
  FunctionShape shape_;
  bool is_line_open_ = false;
  std::unordered_map<const Binding*, size_t> locals_;
  std::vector<std::string_view> labels_;
};

}  // namespace

FunctionShape shape_of(const Files& files, const CodeIndex& index, const CodeIndex::Function& function) {
  return ShapeMaker(files, index, OutlinedFunction(files.sources(), index, written_entry(index, function))).make();
}

}  // namespace rea::javascript
