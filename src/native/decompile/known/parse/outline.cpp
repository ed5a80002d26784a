#include "native/decompile/known/parse/outline.h"

#include "base/text.h"
#include "native/decompile/known/parse/keywords.h"

namespace rea::native {
namespace {

std::string without_includes(std::string_view text) {
  std::string kept;
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    const std::string_view directive = trimmed(line).starts_with('#') ? trimmed(trimmed(line).substr(1)) : "";
    if (!directive.starts_with("include") && directive != "pragma once") kept += line;
    kept += '\n';
  }
  return kept;
}

class Outliner {
 public:
  explicit Outliner(Tokens& tokens) : tokens_(tokens) {}

  TypeDeclaration read() && {
    const char* start = tokens_.peek().data();
    const char* end = start;
    while (!tokens_.at_end() && (tokens_.peek() != ";" || braces_ != 0)) {
      end = tokens_.peek().end();
      step(end);
    }
    take_name();
    if (names_.empty() && enumerators_.empty() && !has_tag_)
      tokens_.fail("this declares no struct, union, enum or typedef");
    names_.insert(names_.end(), enumerators_.begin(), enumerators_.end());
    return {std::move(names_), std::string(start, end) + ';'};
  }

 private:
  void step(const char*& end) {
    const bool is_word = tokens_.at_word();
    const std::string_view token = tokens_.next();
    if (token == "struct" || token == "union" || token == "enum") return read_tag(token == "enum", end);
    if (token == "__attribute__" || token == "__declspec") return skip_parentheses(end);
    is_typedef_ |= token == "typedef";
    braces_ += token == "{" ? 1 : token == "}" ? -1 : 0;
    if (token == "}") is_in_enum_ = false;
    if (is_in_enum_ && (token == "{" || token == ",") && tokens_.at_word()) enumerators_.emplace_back(tokens_.peek());
    if (braces_ != 0) return;
    // The name is the last word before whatever may follow a name.
    const bool opens_declarator = token == "(" && (tokens_.peek() == "*" || tokens_.peek().starts_with("__"));
    if (is_word && !has_name_) last_word_ = token;
    if (token == "[" || token == ")" || token == "," || (token == "(" && !opens_declarator)) take_name();
    parentheses_ += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (token == "," && parentheses_ == 0) has_name_ = false;
  }

  void read_tag(bool is_enum, const char*& end) {
    while (tokens_.take("__attribute__")) skip_parentheses(end);
    const std::string_view tag = tokens_.at_word() ? tokens_.next() : "";
    if (!tag.empty()) end = tag.end();
    has_tag_ |= tokens_.peek() == ";";
    if (tokens_.peek() != "{") return;
    if (!tag.empty()) names_.push_back("struct " + std::string(tag));
    is_in_enum_ = is_enum;
  }

  void skip_parentheses(const char*& end) {
    for (int depth = 0; !tokens_.at_end() && (depth != 0 || tokens_.peek() == "(");) {
      end = tokens_.peek().end();
      const std::string_view token = tokens_.next();
      depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    }
  }

  void take_name() {
    if (is_typedef_ && !has_name_ && !last_word_.empty()) names_.emplace_back(last_word_);
    has_name_ = true;
  }

  Tokens& tokens_;
  std::vector<std::string> names_, enumerators_;
  std::string_view last_word_;
  int braces_ = 0;
  int parentheses_ = 0;
  bool is_typedef_ = false;
  bool is_in_enum_ = false;
  bool has_name_ = false;
  bool has_tag_ = false;  // that is only announced, as in "struct node;"
};

}  // namespace

std::vector<TypeDeclaration> outline_declarations(std::string_view text) {
  const std::string plain = without_includes(text);
  std::vector<TypeDeclaration> declarations;
  for (Tokens tokens(plain); !tokens.at_end();) {
    if (tokens.take(";")) continue;
    if (TypeDeclaration next = Outliner(tokens).read(); !next.names.empty()) declarations.push_back(std::move(next));
  }
  return declarations;
}

}  // namespace rea::native
