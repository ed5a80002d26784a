#include "native/decompile/known/parse/tokens.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"

namespace rea::native {
namespace {

size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  if (is_word_letter(text.front())) return std::ranges::find_if_not(text, is_word_letter) - text.begin();
  if (text.front() == '"' || text.front() == '\'') {
    size_t end = 1;
    while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
    return end + 1;
  }
  if (text.starts_with("...")) return 3;
  return text.starts_with("<<") || text.starts_with(">>") ? 2 : 1;
}

}  // namespace

bool Tokens::at_word() const { return !at_end() && is_word_letter(current_.front()) && !is_digit(current_.front()); }

std::string_view Tokens::next() {
  const std::string_view taken = current_;
  std::string_view rest = text_.substr(current_.data() + current_.size() - text_.data());
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n\f\v"), rest.size()));
    current_ = rest.substr(0, token_length(rest));
    if (rest.starts_with("//")) {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) fail("this comment does not end");
      rest.remove_prefix(end + 2);
    } else {
      if (current_ == "#") fail("preprocessor lines are not read");
      return taken;
    }
  }
}

bool Tokens::take(std::string_view token) {
  if (current_ != token) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!take(token)) fail_expecting(in_quotes(token));
}

void Tokens::fail(std::string_view problem) const {
  const std::string_view before = text_.substr(0, current_.data() - text_.data());
  throw Error(ErrorCode::invalid_request,
              fmt::format("C declaration at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                          before.size() - before.rfind('\n'), problem),
              "Give C declarations as they are after preprocessing, with each type declared before its use.");
}

void Tokens::fail_expecting(std::string_view wanted) const {
  fail(fmt::format("expected {}, but found {}", wanted, at_end() ? "the end" : in_quotes(shortened(current_, 60))));
}

}  // namespace rea::native
