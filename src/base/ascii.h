#pragma once

// Unlike those of <cctype>, these take any char and heed no locale.

namespace rea {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
// What an identifier of C is made of.
constexpr bool is_word_letter(char letter) {
  return is_lower(letter) || is_upper(letter) || is_digit(letter) || letter == '_';
}

}  // namespace rea
