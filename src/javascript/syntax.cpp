#include "javascript/syntax.h"

#include <charconv>

#include "base/address.h"
#include "base/text.h"

namespace rea::javascript {
namespace {

// Takes the digits of \x41, \u0041 or \u{41}, whose letter has been taken.
std::optional<char32_t> take_code(std::string_view& text, char letter) {
  const bool has_braces = letter == 'u' && text.starts_with('{');
  const size_t length = has_braces ? text.substr(0, 10).find('}') : letter == 'u' ? 4 : 2;
  if (length > text.size()) return std::nullopt;
  const auto code = parse_unsigned(has_braces ? text.substr(1, length - 1) : text.substr(0, length), 16);
  if (!code || *code > 0x10ffff) return std::nullopt;
  text.remove_prefix(has_braces ? length + 1 : length);
  return *code;
}

void take_escape(std::string_view& text, std::string& value) {
  constexpr std::string_view letters = "nrtbfv", controls = "\n\r\t\b\f\v";
  const char letter = text.front();
  if (letter >= '0' && letter <= '7') {
    const std::string_view digits =
        text.substr(0, std::min<size_t>(letter <= '3' ? 3 : 2, text.substr(0, 3).find_first_not_of("01234567")));
    text.remove_prefix(digits.size());
    return append_utf8(value, *parse_unsigned(digits, 8));
  }
  text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  if (auto code = letter == 'u' || letter == 'x' ? take_code(text, letter) : std::nullopt) {
    std::string_view rest = text.substr(text.starts_with("\\u") ? 2 : text.size());
    if (const auto low = *code >> 10 == 0x36 ? take_code(rest, 'u') : std::nullopt; low && *low >> 10 == 0x37) {
      code = 0x10000 + ((*code & 0x3ff) << 10) + (*low & 0x3ff);
      text = rest;
    }
    append_utf8(value, *code >> 11 == 0x1b ? 0xfffd : *code);
  } else if (letter != '\n' && letter != '\r') {
    value += letters.contains(letter) ? controls[letters.find(letter)] : letter;
  }
}

// As JavaScript prints it: minifiers write 1000 as 1e3.
std::string number_text(std::string_view spelling) {
  if (spelling.starts_with("0x") || spelling.starts_with("0X")) {
    if (const auto whole = parse_unsigned(spelling.substr(2), 16)) return std::to_string(*whole);
  }
  double value = 0;
  const bool is_read = std::from_chars(spelling.begin(), spelling.end(), value).ptr == spelling.end();
  const bool is_whole = is_read && value < 1e15 && value == static_cast<double>(static_cast<uint64_t>(value));
  return is_whole ? std::to_string(static_cast<uint64_t>(value)) : std::string(spelling);
}

}  // namespace

const Node* Node::child(Field wanted) const {
  const auto found = std::ranges::find(children(), wanted, &Node::field);
  return found != children().end() ? &*found : nullptr;
}

const Node* Node::child(Kind wanted) const {
  const auto found = std::ranges::find(children(), wanted, &Node::kind);
  return found != children().end() ? &*found : nullptr;
}

const Node* Node::child_at(size_t number) const {
  for (const Node& next : children()) {
    if (number-- == 0) return &next;
  }
  return nullptr;
}

const Node& Node::bare() const {
  if (kind != Kind::transparent && kind != Kind::sequence) return *this;
  const Node* last = nullptr;
  for (const Node& next : children()) last = next.kind != Kind::type ? &next : last;
  return last != nullptr ? last->bare() : *this;
}

std::string Syntax::value_of(const Node& node) const {
  std::string_view rest = text_of(node);
  if (node.kind == Kind::string && rest.size() >= 2) rest = rest.substr(1, rest.size() - 2);
  std::string value;
  while (!rest.empty()) {
    const std::string_view plain = rest.substr(0, rest.find_first_of("\\\r"));
    value += plain;
    rest.remove_prefix(plain.size());
    if (rest.empty()) break;
    const bool is_escape = rest.front() == '\\';
    rest.remove_prefix(1);
    if (is_escape && !rest.empty()) take_escape(rest, value);
  }
  return value;
}

std::optional<std::string> Syntax::key_of(const Node& node) const {
  if (node.kind == Kind::string) return value_of(node);
  if (node.kind == Kind::number) return number_text(text_of(node));
  if (node.kind == Kind::property || node.is_variable()) return std::string(text_of(node));
  return std::nullopt;
}

}  // namespace rea::javascript
