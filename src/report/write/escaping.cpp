#include "report/write/escaping.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::report {
namespace {

std::string backticks_around(std::string_view text, size_t least) {
  for (size_t run = 0; const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string spelled;
  for (const char letter : escaped(text)) {
    if (std::string_view("&<>\"'").contains(letter)) {
      spelled += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      spelled += letter;
    }
  }
  return spelled;
}

std::string markdown_text(std::string_view text) {
  std::string spelled;
  const std::string plain = escaped(text);
  // A word that looks like an address would become a link however it was escaped, unless it is code.
  for (size_t count = 0; const std::string_view word : split(plain, ' ')) {
    if (count++ != 0) spelled += ' ';
    if (word.contains("://") || word.contains('@') || lowercase(word).contains("www.")) {
      spelled += markdown_code(word, true);
      continue;
    }
    for (size_t at = 0; at < word.size(); ++at) {
      const bool opens_list =
          count == 1 && std::string_view("+-=.)").contains(word[at]) && word.find_first_not_of("0123456789") == at;
      if (opens_list || std::string_view("\\`*_[]<>&#|~$!").contains(word[at])) spelled += '\\';
      spelled += word[at];
    }
  }
  return spelled;
}

std::string markdown_code(std::string_view text, bool is_in_table) {
  if (text.empty()) return "";
  std::string spelled;
  for (const char letter : escaped(text))
    spelled += letter == '|' && is_in_table ? "\\|" : std::string_view(&letter, 1);
  const std::string ticks = backticks_around(spelled, 1);
  const std::string_view pad = ticks.size() > 1 || text.starts_with(' ') ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", ticks, pad, spelled);
}

std::string markdown_fence(std::string_view language, std::string_view lines) {
  return fmt::format("{0}{1}\n{2}{0}\n\n", backticks_around(lines, 3), language, lines);
}

}  // namespace rea::report
