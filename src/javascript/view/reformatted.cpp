// No token is added or dropped, and no line ends where that would insert a semicolon, so the tree stays the same.

#include "javascript/view/line_breaker.h"
#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

using Break = LineBreaker::Break;
using Group = LineBreaker::Group;
using Pieces = std::span<const Piece>;

bool is_any(const auto& value, std::initializer_list<std::remove_cvref_t<decltype(value)>> values) {
  return std::ranges::find(values, value) != values.end();
}

bool is(const Piece& piece, Kind kind) { return piece.node != nullptr && piece.node->kind == kind; }

bool is_link(const Node& node) { return is_any(node.kind, {Kind::call, Kind::member, Kind::subscript}); }

bool has_no_spaces(Kind kind) {
  return is_any(kind, {Kind::update, Kind::spread, Kind::rest_pattern, Kind::template_string, Kind::substitution,
                       Kind::jsx_closing, Kind::jsx_attribute, Kind::jsx_expression});
}

class Formatter {
 public:
  Formatter(const Excerpt& excerpt, std::span<const Replacement> replacements)
      : excerpt_(excerpt),
        syntax_(excerpt.syntax()),
        replacements_(replacements),
        comments_(syntax_.comments),
        shown_(excerpt.span().start) {}

  std::vector<LaidLine> lines() && {
    visit(excerpt_.root());
    return out_.lines();
  }

 private:
  const Replacement* replacement_at(uint32_t offset) const {
    const auto found = std::ranges::lower_bound(replacements_, offset, {}, &Span::start);
    return found != replacements_.end() && found->start == offset ? &*found : nullptr;
  }

  void write(Span span) {
    if (span.start < shown_ || span.start >= excerpt_.span().end) return;
    // Where the tree is in doubt, the end of a line may be what ends a statement.
    if (!syntax_.errors.empty() && syntax_.text_of({shown_, span.start}).contains('\n')) out_.gap(Break::kept);
    const Replacement* replacement = replacement_at(span.start);
    out_.text(replacement != nullptr ? replacement->text : syntax_.text_of(span), span.start);
    shown_ = replacement != nullptr ? replacement->end : span.end;
  }

  void write_comments(uint32_t before) {
    for (; !comments_.empty() && comments_.front().start < before; comments_ = comments_.subspan(1)) {
      if (comments_.front().start < shown_) continue;
      write(comments_.front());
      const std::string_view text = syntax_.text_of(comments_.front());
      text.starts_with("/*") && !text.contains('\n') ? out_.space() : out_.gap(Break::hard);
    }
  }

  void put(const Piece& piece) {
    write_comments(piece.start);
    piece.node != nullptr ? visit(*piece.node) : write(piece);
  }

  bool is_glued(const Node& parent, const Piece& before, const Piece& after) const {
    const char first = syntax_.text[after.start];
    if (has_no_spaces(parent.kind) || is_any(before.token, {"(", "[", ".", "@"})) return true;
    if (is_any(first, {')', ']', ',', ';'}) || after.token == "." || is(after, Kind::arguments)) return true;
    if (parent.kind == Kind::unary) return !is_in_word(syntax_.text[before.start]);
    if (parent.kind == Kind::jsx_opening) return before.token == "<" || after.token == ">";
    if (parent.kind == Kind::binary || parent.kind == Kind::ternary) return false;
    if (parent.kind == Kind::method && before.token == "*") return true;
    if (is(after, Kind::parameters)) return before.node != nullptr;
    if (is_any(after.token, {"?", "!"}) || (is(after, Kind::type) && first == '<')) return true;
    return first == ':' || (after.token == "*" && is_any(before.token, {"function", "yield"}));
  }

  void put_spaced(const Node& node, Pieces pieces, size_t place) {
    if (place != 0 && !is_glued(node, pieces[place - 1], pieces[place])) out_.space();
    put(pieces[place]);
  }

  void visit_statements(Pieces statements) {
    for (const Piece& statement : statements) {
      if (syntax_.text_of(statement) != ";") out_.gap(Break::hard);
      put(statement);
    }
  }

  void visit_block(const Node& node, Pieces pieces, bool may_be_one_line) {
    if (pieces.size() < 3 || pieces.front().token != "{" || pieces.back().token != "}")
      return visit_plain(node, pieces);
    const bool is_short = may_be_one_line && pieces.size() == 3;
    put(pieces.front());
    out_.open(is_short ? Group::whole : Group::broken);
    if (is_short) out_.gap(Break::line), put(pieces[1]);
    if (!is_short) visit_statements(pieces.subspan(1, pieces.size() - 2));
    out_.closing_gap(Break::line);
    out_.close();
    put(pieces.back());
  }

  void visit_function(const Node& node, Pieces pieces) {
    for (size_t place = 0; place < pieces.size(); ++place) {
      if (!is(pieces[place], Kind::block)) {
        put_spaced(node, pieces, place);
        continue;
      }
      out_.space();
      const Node& body = *pieces[place].node;
      visit_block(body, pieces_of(syntax_, body), &node != &excerpt_.root());
    }
  }

  void visit_list(const Node& node, Pieces pieces) {
    if (pieces.size() < 3 || pieces.front().node != nullptr || pieces.back().node != nullptr)
      return visit_plain(node, pieces);
    const Pieces items = pieces.subspan(1, pieces.size() - 2);
    const bool is_call = node.kind == Kind::arguments;
    const bool is_filled = node.kind == Kind::array && std::ranges::all_of(node.children(), is_leaf);
    const Break edge = pieces.front().token == "{" ? Break::line : Break::soft;
    put(pieces.front());
    out_.open(is_call ? Group::hugging : Group::whole);
    out_.gap(edge);
    for (const Piece& item : items) {
      if (item.start < shown_) continue;
      const bool is_last = &item == &items.back(), is_data = is(item, Kind::object) || is(item, Kind::array);
      if (is_call && item.node != nullptr && (item.node->is_function() || (is_last && is_data))) out_.hug();
      put(item);
      if (item.token == "," && !is_last) out_.gap(is_filled ? Break::fill : Break::line);
    }
    out_.closing_gap(edge);
    out_.close();
    put(pieces.back());
  }

  // A sequence, or the variables of a declaration.
  void visit_series(const Node& node, Pieces pieces, Group group) {
    if (node.child_at(1) == nullptr) return visit_plain(node, pieces);
    const bool is_filled = std::ranges::all_of(node.children(), [](const Node& child) { return child.count <= 2; });
    out_.open(group);
    for (size_t place = 0; place < pieces.size(); ++place) {
      if (place == 0 || pieces[place - 1].token != ",") {
        put_spaced(node, pieces, place);
        continue;
      }
      out_.gap(is_filled ? Break::fill : Break::line);
      put(pieces[place]);
    }
    out_.close();
  }

  std::string_view operator_of(const Node& binary) const {
    const std::vector<Piece> pieces = pieces_of(syntax_, binary);
    return pieces.size() == 3 && pieces[0].node != nullptr && pieces[2].node != nullptr ? pieces[1].token : "";
  }

  // Gives how many operands `a && b && c` has, and with `writes` puts them.
  size_t visit_operands(const Node& node, std::string_view sign, bool writes) {
    if (node.kind != Kind::binary || operator_of(node) != sign) return writes ? (visit(node), 1) : 1;
    const std::vector<Piece> pieces = pieces_of(syntax_, node);
    const size_t count = visit_operands(*pieces[0].node, sign, writes) + 1;
    if (!writes) return count;
    out_.space();
    put(pieces[1]);
    // An operand in parentheses has its own places to break.
    const bool is_alone = count == 2 && pieces[2].node->bare().kind == Kind::sequence;
    is_alone ? out_.space() : out_.gap(node.has(Mark::logical) ? Break::line : Break::fill);
    put(pieces[2]);
    return count;
  }

  void visit_binary(const Node& node, Pieces pieces) {
    const std::string_view sign = operator_of(node);
    if (sign.empty() || (!node.has(Mark::logical) && !is_any(sign, {"+", "|"}))) return visit_plain(node, pieces);
    out_.open(visit_operands(node, sign, false) > 2 ? Group::whole : Group::hugging);
    visit_operands(node, sign, true);
    out_.close();
  }

  void visit_ternary(Pieces pieces, bool continues) {
    if (!continues) out_.open(Group::whole);
    for (const Piece& piece : pieces) {
      if (piece.node == nullptr) out_.gap(Break::line);
      if (&piece == &pieces.back() && is(piece, Kind::ternary)) {
        visit_ternary(pieces_of(syntax_, *piece.node), true);
        continue;
      }
      put(piece);
      if (piece.node == nullptr) out_.space();
    }
    if (!continues) out_.close();
  }

  void visit_link(const Node& node, bool may_break) {
    const std::vector<Piece> pieces = pieces_of(syntax_, node);
    for (const Piece& piece : pieces) {
      if (may_break && node.kind == Kind::member && piece.node == nullptr && is(pieces[0], Kind::call))
        out_.gap(Break::soft);
      const bool is_head = &piece == pieces.data() && piece.node != nullptr && is_link(*piece.node);
      is_head ? visit_link(*piece.node, may_break) : put(piece);
    }
  }

  void visit_chain(const Node& node) {
    size_t calls = 0;
    for (const Node* link = &node; is_link(*link) && link->count > 1; ++link) calls += link->kind == Kind::call ? 1 : 0;
    if (calls > 2) out_.open(Group::whole);
    visit_link(node, calls > 2);
    if (calls > 2) out_.close();
  }

  // A statement that holds others, such as `if`, `for` or `else`.
  void visit_control(const Node& node, Pieces pieces) {
    bool follows_bare_body = false;
    for (size_t place = 0; place < pieces.size(); ++place) {
      const Node* part = pieces[place].node;
      if (std::exchange(follows_bare_body, false)) out_.gap(Break::hard);
      const bool is_body = part != nullptr && (is_any(part->field, {Field::body, Field::consequence}) ||
                                               (node.kind == Kind::else_clause && part->kind != Kind::if_statement));
      if (!is_body || part->kind == Kind::block) {
        put_spaced(node, pieces, place);
        continue;
      }
      out_.open(Group::whole);
      if (syntax_.text_of(*part) != ";") out_.gap(Break::line);
      put(pieces[place]);
      out_.close();
      follows_bare_body = true;
    }
  }

  void visit_case(const Node& node, Pieces pieces) {
    const size_t head =
        std::min<size_t>(std::ranges::find(pieces, ":", &Piece::token) - pieces.begin() + 1, pieces.size());
    if (head + 1 == pieces.size() && is(pieces.back(), Kind::block)) return visit_plain(node, pieces);
    visit_plain(node, pieces.first(head));
    out_.open(Group::broken);
    visit_statements(pieces.subspan(head));
    out_.close();
  }

  // Space between its children is text, unless it ends a line.
  void visit_element(Pieces pieces) {
    for (size_t place = 0; place < pieces.size(); ++place) {
      const Span space{pieces[place == 0 ? 0 : place - 1].end, pieces[place].start};
      if (place != 0 && space.size() != 0) syntax_.text_of(space).contains('\n') ? out_.gap(Break::hard) : write(space);
      const bool is_character_reference = syntax_.text[pieces[place].start] == '&';
      is_character_reference ? write(pieces[place]) : put(pieces[place]);
    }
  }

  void visit_plain(const Node& node, Pieces pieces) {
    const bool is_empty_pair = pieces.size() == 2 && pieces[0].token == "{";
    for (size_t place = 0; place < pieces.size(); ++place) {
      if (node.kind == Kind::expression_statement && is(pieces[place], Kind::sequence)) {
        visit_series(*pieces[place].node, pieces_of(syntax_, *pieces[place].node), Group::flush);
      } else {
        is_empty_pair ? put(pieces[place]) : put_spaced(node, pieces, place);
      }
    }
  }

  void visit(const Node& node) {
    write_comments(node.start);
    if (is_leaf(node)) return write(node);
    if (is_link(node)) return visit_chain(node);
    const std::vector<Piece> pieces = pieces_of(syntax_, node);
    if (node.is_function()) return visit_function(node, pieces);
    switch (node.kind) {
      case Kind::program:
        return visit_statements(pieces);
      case Kind::error:
        return visit_broken(node, pieces);
      case Kind::block:
      case Kind::class_body:
      case Kind::switch_body:
        return visit_block(node, pieces, false);
      case Kind::arguments:
      case Kind::parameters:
      case Kind::array:
      case Kind::array_pattern:
      case Kind::object:
      case Kind::object_pattern:
      case Kind::named_imports:
      case Kind::export_clause:
      case Kind::enum_body:
        return visit_list(node, pieces);
      case Kind::sequence:
      case Kind::declaration:
        return visit_series(node, pieces, Group::whole);
      case Kind::binary:
        return visit_binary(node, pieces);
      case Kind::ternary:
        return visit_ternary(pieces, false);
      case Kind::if_statement:
      case Kind::else_clause:
      case Kind::for_statement:
      case Kind::for_each:
      case Kind::while_statement:
      case Kind::do_statement:
      case Kind::with_statement:
        return visit_control(node, pieces);
      case Kind::switch_case:
        return visit_case(node, pieces);
      case Kind::jsx_element:
        return visit_element(pieces);
      default:
        return visit_plain(node, pieces);
    }
  }

  // What could not be parsed has no structure to go by.
  void visit_broken(const Node& node, Pieces pieces) {
    out_.open(Group::flush);
    for (size_t place = 0; place < pieces.size(); ++place) {
      if (place != 0 && !is_glued(node, pieces[place - 1], pieces[place])) out_.gap(Break::fill);
      put(pieces[place]);
    }
    out_.close();
  }

  const Excerpt& excerpt_;
  const Syntax& syntax_;
  std::span<const Replacement> replacements_;
  std::span<const Span> comments_;  // those still to come
  uint32_t shown_;                  // all before this has been
  LineBreaker out_;
};

}  // namespace

std::vector<LaidLine> reformatted(const Excerpt& excerpt, std::span<const Replacement> replacements) {
  return Formatter(excerpt, replacements).lines();
}

}  // namespace rea::javascript
