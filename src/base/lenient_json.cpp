#include "base/lenient_json.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text.h"

namespace rea {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr size_t deepest = 512;

// The place of the quote that closes the one at `opening`.
size_t closing_quote(std::string_view text, size_t opening) {
  for (size_t at = text.find('"', opening + 1); at != nowhere; at = text.find('"', at + 1)) {
    const size_t slashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (slashes % 2 == 0) return at;
  }
  return nowhere;
}

size_t length_of_value(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('{') && !text.starts_with('['))
    return text.find_first_of(",:]} \t\r\n");
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') at = closing_quote(text, at);
    if (at == nowhere) break;
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (depth == 0) return at + 1;
  }
  return nowhere;
}

// Whether the text starts with the escape of one of the 1,024 code units from `first`.
bool starts_with_surrogate(std::string_view text, uint64_t first) {
  const auto unit = text.starts_with("\\u") ? parse_unsigned(text.substr(2, 4), 16) : std::nullopt;
  return unit && *unit >= first && *unit < first + 0x400;
}

std::string mended(std::string_view text, bool& lost_characters) {
  constexpr uint64_t high = 0xd800, low = 0xdc00;
  constexpr size_t escape = 6;
  std::string result;
  for (bool is_in_string = false; !text.empty();) {
    size_t length = text.starts_with('\\') ? std::min<size_t>(2, text.size()) : first_code_point(text).length;
    bool is_lost = length == 0;
    if (starts_with_surrogate(text, high) || starts_with_surrogate(text, low)) {
      is_lost = !starts_with_surrogate(text, high) || !starts_with_surrogate(text.substr(escape), low);
      length = is_lost ? escape : 2 * escape;
    }
    if (text[0] == '"') is_in_string = !is_in_string;
    if (is_lost) {
      result += "\\ufffd";
      lost_characters = true;
    } else if (const auto byte = static_cast<uint8_t>(text[0]); is_in_string && byte < ' ') {
      result += fmt::format("\\u{:04x}", byte);
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace

std::string_view JsonSkimmer::rest() const {
  return text_.substr(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
}

bool JsonSkimmer::take(char sign) {
  text_ = rest();
  if (!text_.starts_with(sign)) return false;
  text_.remove_prefix(1);
  return true;
}

std::optional<std::string_view> JsonSkimmer::value() {
  text_ = rest();
  const size_t length = length_of_value(text_);
  if (length == 0 || length == nowhere) return std::nullopt;
  const std::string_view found = text_.substr(0, length);
  text_.remove_prefix(length);
  return found;
}

MendedJson parse_mended_json(std::string_view text, std::string_view what) {
  try {
    return {parse_json(text, what, deepest)};
  } catch (const Error&) {
    bool lost_characters = false;
    Json json = parse_json(mended(text, lost_characters), what, deepest);
    return {std::move(json), lost_characters};
  }
}

}  // namespace rea
