#pragma once

// What a terminal and a report both set off by colour.

#include <string_view>
#include <vector>

#include "base/enum_names.h"

namespace rea {

enum class Language : uint8_t { c, assembly };

BOOST_DEFINE_ENUM_CLASS(TokenKind, plain, keyword, type, call, number, string, comment)

struct Token {
  TokenKind kind;
  std::string_view text;
};

// Of one line. Put together again, the tokens are that line.
std::vector<Token> highlight(std::string_view line, Language language);

BOOST_DEFINE_ENUM_CLASS(Tone, plain, good, warning, bad, faint)

// Of a status, a verdict, a severity or a confidence.
Tone tone_of(std::string_view word);

}  // namespace rea
