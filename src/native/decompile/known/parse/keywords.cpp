#include "native/decompile/known/parse/keywords.h"

#include <algorithm>
#include <initializer_list>

#include "base/lists.h"
#include "base/text.h"

namespace rea::native {
namespace {

// Most of these keywords have spellings with underscores before and after.
std::string_view bare(std::string_view word) {
  if (word.starts_with("__")) word.remove_prefix(2);
  if (word.ends_with("__")) word.remove_suffix(2);
  return word;
}

std::optional<c::Convention> convention_named(std::string_view word) {
  if (word == "cdecl") return c::Convention::standard;
  if (word == "stdcall") return c::Convention::stdcall;
  if (word == "fastcall") return c::Convention::fastcall;
  if (word == "thiscall") return c::Convention::thiscall;
  return std::nullopt;
}

void read_attributes(Tokens& tokens, std::optional<c::Convention>& convention) {
  tokens.expect("(");
  for (size_t depth = 1; depth > 0; tokens.next()) {
    const std::string_view word = bare(tokens.peek());
    if (tokens.at_end()) tokens.fail_expecting("\")\"");
    if (is_among(word, {"packed", "aligned", "align", "mode", "vector_size", "regparm", "ms_abi", "sysv_abi",
                        "vectorcall", "ms_struct", "gcc_struct", "transparent_union"}))
      tokens.fail("the attribute " + in_quotes(word) + " is not supported");
    if (const auto named = convention_named(word)) convention = named;
    if (word == "(") ++depth;
    if (word == ")") --depth;
  }
}

}  // namespace

void read_modifiers(Tokens& tokens, std::optional<c::Convention>& convention) {
  while (tokens.at_word()) {
    const std::string_view word = bare(tokens.peek());
    const bool is_reserved = tokens.peek().starts_with("__");
    if (is_reserved && (word == "attribute" || word == "declspec")) {
      tokens.next();
      read_attributes(tokens, convention);
      continue;
    }
    if (is_among(word, {"WINAPI", "CALLBACK", "APIENTRY", "NTAPI"})) {
      convention = c::Convention::stdcall;
    } else if (is_reserved && convention_named(word)) {
      convention = convention_named(word);
    } else if (!is_among(word,
                         {"const", "volatile", "restrict", "extern", "static", "inline", "register", "_Noreturn"}) &&
               tokens.peek() != "__extension__") {
      return;
    }
    tokens.next();
  }
}

bool take_packed(Tokens& tokens) {
  Tokens ahead = tokens;
  for (const std::string_view word : {"attribute", "(", "(", "packed", ")", ")"}) {
    if (bare(ahead.next()) != word) return false;
  }
  tokens = ahead;
  return true;
}

bool ends_packed(Tokens tokens) {
  for (size_t depth = 1; depth != 0 && !tokens.at_end();) {
    const std::string_view token = tokens.next();
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
  }
  return take_packed(tokens);
}

bool is_basic_type_word(std::string_view word) {
  return is_among(word, {"int", "char", "void", "unsigned", "long", "double", "float", "short", "signed", "_Bool",
                         "bool", "__int64"});
}

c::Type basic_type(std::span<const std::string_view> words, const Platform& platform) {
  const auto count = [&](std::string_view word) -> size_t { return std::ranges::count(words, word); };
  if (words.size() == 1) {
    if (words[0] == "void") return c::void_type();
    if (words[0] == "_Bool" || words[0] == "bool") return c::bool_type();
    if (words[0] == "float" || words[0] == "double") return c::float_type(words[0] == "float" ? 4 : 8);
  }
  if (words.size() == 2 && count("long") == 1 && count("double") == 1) return platform.long_double();

  const size_t signs = count("signed") + count("unsigned");
  if (signs > 1 || count("int") > 1) return nullptr;
  const auto integer = [&](uint64_t size) { return c::integer_type(size, count("unsigned") == 0); };
  if (words.size() == signs + 1 && count("char") + count("__int64") == 1) return integer(count("char") == 1 ? 1 : 8);
  const size_t sizes = words.size() - signs - count("int");
  if (sizes == 0) return integer(4);
  if (sizes == 1 && count("short") == 1) return integer(2);
  if (sizes > 2 || sizes != count("long")) return nullptr;
  return integer(sizes == 1 ? platform.data_model.long_size : 8);
}

}  // namespace rea::native
