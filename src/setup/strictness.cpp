#include "setup/strictness.h"

#include <fmt/core.h>

#include "setup/edit/encoding.h"
#include "setup/edit/json_outline.h"
#include "setup/user_files.h"

namespace rea::setup {

std::optional<std::string> why_client_refuses(const Place& place) {
  const Strictness& strictness = place.client->strictness;
  if (!strictness.refuses_comments && !strictness.refuses_trailing_commas && !strictness.refuses_mark)
    return std::nullopt;
  const std::string bytes = read_bytes(place.file).value_or(""), text = Encoding(bytes).decode(bytes);
  const auto refusal = [&](size_t at, std::string_view what) {
    return fmt::format("{} line {}: {} refuses a file with {}", place.file.string(), line_number(text, at),
                       place.client->name, what);
  };
  if (strictness.refuses_mark && text != bytes) return refusal(0, "a byte-order mark");
  const ReadJson json = read_json(text);
  if (strictness.refuses_comments && json.comment) return refusal(*json.comment, "a comment");
  if (strictness.refuses_trailing_commas && json.trailing_comma)
    return refusal(*json.trailing_comma, "a trailing comma");
  return std::nullopt;
}

}  // namespace rea::setup
