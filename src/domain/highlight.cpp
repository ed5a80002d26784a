#include "domain/highlight.h"

#include <set>

#include "base/ascii.h"

namespace rea {
namespace {

TokenKind kind_of_c_word(std::string_view word, std::string_view rest) {
  static const std::set<std::string_view> keywords{"break", "case", "continue", "default", "do",     "else", "for",
                                                   "goto",  "if",   "return",   "sizeof",  "switch", "while"};
  static const std::set<std::string_view> types{"bool",   "char",   "const",    "double",  "enum",    "extern", "float",
                                                "i8",     "i16",    "i32",      "i64",     "int",     "long",   "short",
                                                "signed", "static", "struct",   "typedef", "u8",      "u16",    "u32",
                                                "u64",    "union",  "unsigned", "void",    "volatile"};
  if (keywords.contains(word)) return TokenKind::keyword;
  if (types.contains(word) || word.ends_with("_t")) return TokenKind::type;
  return rest.starts_with('(') ? TokenKind::call : TokenKind::plain;
}

Token first_token(std::string_view text, Language language, bool starts_line) {
  if (text.starts_with(language == Language::c ? "//" : ";")) return {TokenKind::comment, text};
  size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    return {TokenKind::string, text.substr(0, end + 1)};
  }
  if (!is_word_letter(text[0])) return {TokenKind::plain, text.substr(0, 1)};
  const bool takes_point = is_digit(text[0]) || language == Language::assembly;
  while (end < text.size() && (is_word_letter(text[end]) || (takes_point && text[end] == '.'))) ++end;
  const std::string_view word = text.substr(0, end);
  if (is_digit(text[0])) return {TokenKind::number, word};
  if (language == Language::c) return {kind_of_c_word(word, text.substr(end)), word};
  return {starts_line ? TokenKind::keyword : TokenKind::plain, word};
}

}  // namespace

std::vector<Token> highlight(std::string_view line, Language language) {
  std::vector<Token> tokens;
  while (!line.empty()) {
    const Token token = first_token(line, language, tokens.empty());
    line.remove_prefix(token.text.size());
    if (token.kind == TokenKind::plain && !tokens.empty() && tokens.back().kind == TokenKind::plain) {
      tokens.back().text = {tokens.back().text.data(), tokens.back().text.size() + token.text.size()};
    } else {
      tokens.push_back(token);
    }
  }
  return tokens;
}

Tone tone_of(std::string_view word) {
  static const std::set<std::string_view> good{"agrees",   "closed", "complete", "derived",
                                               "observed", "ok",     "passed",   "reached"};
  static const std::set<std::string_view> warning{"blocked",   "changed",       "high", "imported",
                                                  "inferred",  "investigating", "open", "partial",
                                                  "unchecked", "unknown",       "warn"};
  static const std::set<std::string_view> bad{"contradicted", "critical", "differs", "fail", "failed", "faulted"};
  return good.contains(word)      ? Tone::good
         : warning.contains(word) ? Tone::warning
         : bad.contains(word)     ? Tone::bad
                                  : Tone::plain;
}

}  // namespace rea
