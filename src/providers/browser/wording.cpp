#include "providers/browser/wording.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rea::browser {
namespace {

constexpr size_t most_secrets = 300;

// A blank among the `plain` signs becomes +.
std::string percent_encoded(std::string_view text, std::string_view plain) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || plain.contains(letter);
    encoded += is_plain ? std::string(1, letter == ' ' ? '+' : letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

void Wording::learn_secret(std::string_view secret) {
  // A shorter one would be met in ordinary words.
  constexpr size_t shortest = 5;
  if (secret.size() < shortest || known_.contains(secret)) return;
  if (secrets_ == most_secrets) {
    has_too_many_ = true;
    return;
  }
  ++secrets_;
  const std::string quoted = json_text(Json(secret));
  known_.emplace(secret, secret);
  known_.emplace(quoted.substr(1, quoted.size() - 2), secret);
  // As in a form, by encodeURIComponent, and in the query of a URL.
  for (const std::string_view plain : {"*-._ ", "-_.!~*'()", "!$%&()*+,-./:;=?@[\\]^_`{|}~"})
    known_.emplace(percent_encoded(secret, plain), secret);
}

void Wording::declare(Grounds& grounds) const {
  redactor_.declare(grounds);
  if (has_too_many_ && !redactor_.secrets().empty())
    grounds.coverage.add_gap(
        fmt::format("secrets past the first {} are redacted only where a name marks them", most_secrets));
}

void Wording::learn_redacted() {
  // A shorter one may be a language or a date.
  constexpr size_t shortest_token = 12;
  for (const auto& [secret, number] : redactor_.secrets()) {
    if (secret.size() >= shortest_token) learn_secret(secret);
  }
}

void Wording::set_page(std::string_view url) { origin_ = url.starts_with("http") ? origin_of(url) : ""; }

std::string Wording::without_known(std::string text) {
  checkpoint_();
  for (const auto& [known, secret] : known_) {
    size_t at = text.find(known);
    if (at == std::string::npos) continue;
    const std::string mark = redactor_.secret(secret);
    for (; at != std::string::npos; at = text.find(known, at + mark.size())) text.replace(at, known.size(), mark);
  }
  return text;
}

std::string Wording::text(std::string_view text, size_t longest) {
  return shortened(without_known(redactor_.text(text)), longest);
}

std::string Wording::value(std::string_view name, std::string_view value, size_t longest) {
  return shortened(without_known(redactor_.value(name, value)), longest);
}

std::string Wording::brief_url(std::string_view url) {
  const bool is_own = !origin_.empty() && origin_of(url) == origin_ && url.size() > origin_.size();
  return text(url.substr(is_own ? origin_.size() : 0), 160);
}

std::string_view origin_of(std::string_view url) {
  const size_t colon = url.find(':');
  if (colon == std::string_view::npos || !url.substr(colon).starts_with("://")) return {};
  return url.substr(0, url.find_first_of("/?#", colon + 3));
}

}  // namespace rea::browser
