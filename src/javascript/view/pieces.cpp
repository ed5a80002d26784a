#include "javascript/view/pieces.h"

#include <charconv>

#include "base/address.h"
#include "base/text.h"

namespace rea::javascript {
namespace {

size_t space_size(std::string_view text) {
  if ((text[0] & 0x80) == 0) return text[0] <= ' ' ? 1 : 0;
  const CodePoint point = first_code_point(text);
  return is_invisible(point.value) || single_spaced(text.substr(0, point.length)).empty() ? point.length : 0;
}

// No two operators stand together in one node, so a run of signs is one token.
size_t token_size(std::string_view text) {
  constexpr std::string_view alone = "()[]{},;`";
  if (text.starts_with("${")) return 2;
  if (alone.contains(text[0])) return 1;
  size_t size = 1;
  while (size < text.size() && is_in_word(text[size]) == is_in_word(text[0]) && !alone.contains(text[size]) &&
         space_size(text.substr(size)) == 0)
    ++size;
  return size;
}

void add_tokens(const Syntax& syntax, Span gap, std::vector<Piece>& pieces) {
  if (gap.start >= gap.end) return;
  auto comment = std::ranges::lower_bound(syntax.comments, gap.start, {}, &Span::start);
  while (gap.start < gap.end) {
    const uint32_t end = comment != syntax.comments.end() ? std::min(comment->start, gap.end) : gap.end;
    if (gap.start >= end) {
      gap.start = std::max(gap.start, comment++->end);
      continue;
    }
    const std::string_view rest = syntax.text_of({gap.start, end});
    const size_t space = space_size(rest), size = space != 0 ? space : token_size(rest);
    const uint32_t start = std::exchange(gap.start, gap.start + size);
    if (space == 0) pieces.push_back({{start, gap.start}, nullptr, rest.substr(0, size)});
  }
}

}  // namespace

bool is_leaf(const Node& node) {
  return node.kind == Kind::type || (node.kind >= Kind::identifier && node.kind <= Kind::meta_property) ||
         (node.kind == Kind::error && node.count == 1);
}

std::vector<Piece> pieces_of(const Syntax& syntax, const Node& node) {
  std::vector<Piece> pieces;
  uint32_t at = node.start;
  for (const Node& child : node.children()) {
    add_tokens(syntax, {at, child.start}, pieces);
    at = child.end;
    // An optional chain's mark is a node of the grammar's.
    const bool is_mark = child.kind == Kind::other && syntax.text_of(child) == "?.";
    if (child.size() != 0) pieces.push_back({child, is_mark ? nullptr : &child, is_mark ? "?." : ""});
  }
  add_tokens(syntax, {at, node.end}, pieces);
  return pieces;
}

std::optional<double> number_value(std::string_view spelling) {
  std::string digits = lowercase(spelling);
  std::erase(digits, '_');
  const bool has_zero = digits.size() > 1 && digits[0] == '0';
  const size_t prefix = has_zero ? std::string_view("box").find(digits[1]) : std::string_view::npos;
  if (prefix != std::string_view::npos) return parse_unsigned(digits.substr(2), std::array{2, 8, 16}[prefix]);
  if (const auto octal = has_zero ? parse_unsigned(digits, 8) : std::nullopt) return octal;
  double value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return problem == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

}  // namespace rea::javascript
