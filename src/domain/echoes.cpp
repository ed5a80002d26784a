#include "domain/echoes.h"

#include <algorithm>

#include "base/ascii.h"

namespace rea {
namespace {

constexpr size_t shortest_token = 12, longest_token = 4096;

// A cookie may as well hold a word, a time or a URL, which mean nothing secret elsewhere.
bool is_token(std::string_view secret) {
  return secret.size() >= shortest_token && secret.size() <= longest_token && std::ranges::any_of(secret, is_digit) &&
         secret.find_first_not_of("0123456789.-") != std::string_view::npos &&
         secret.find_first_of(" :") == std::string_view::npos;
}

}  // namespace

void Echoes::learn(const Redactor& witness) {
  for (const auto& [secret, number] : witness.secrets()) {
    if (is_token(secret)) starts_.insert(std::string_view(*tokens_.insert(secret).first).substr(0, shortest_token));
  }
}

// The longest that the text starts with. It sorts before the text, and so does any that shares more with it.
std::string_view Echoes::token_at(std::string_view text) const {
  if (!starts_.contains(text.substr(0, shortest_token))) return {};
  for (auto after = tokens_.upper_bound(text); after != tokens_.begin(); after = tokens_.upper_bound(text)) {
    const std::string_view token = *std::prev(after);
    if (text.starts_with(token)) return token;
    text = {text.begin(), std::ranges::mismatch(text, token).in1};
  }
  return {};
}

void Echoes::remove(std::string& text) {
  if (tokens_.empty()) return;
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view token = token_at(rest);
    if (token.empty()) {
      result += rest[0];
    } else {
      result += redactor_.secret(token);
    }
    rest.remove_prefix(std::max<size_t>(token.size(), 1));
  }
  text = std::move(result);
}

}  // namespace rea
