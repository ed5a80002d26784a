#include "javascript/view/sites.h"

#include "base/text.h"
#include "javascript/view/pieces.h"

namespace rea::javascript {
namespace {

constexpr size_t longest_text = 100;
constexpr size_t farthest_back = 50;
constexpr size_t none = std::string_view::npos;

// The bracket that is still open at the end of `before`, unless a statement starts after it.
size_t open_bracket(std::string_view before) {
  for (size_t at = before.size(), depth = 0; at-- > 0 && !std::string_view(";{}").contains(before[at]);) {
    if (before[at] == ')' || before[at] == ']') ++depth;
    if ((before[at] == '(' || before[at] == '[') && depth-- == 0) return at;
  }
  return none;
}

// Where the `a.b(c).` that `before` ends with starts.
size_t chain_start(std::string_view before) {
  size_t at = before.size();
  while (at > 0) {
    const char last = before[at - 1];
    const bool closes = (last == ')' || last == ']') && (at == before.size() || !is_in_word(before[at]));
    const size_t opening = closes ? open_bracket(before.substr(0, at - 1)) : none;
    const bool is_link = is_in_word(last) || last == '.' || last == '#' || before.substr(at - 1).starts_with("?.");
    if (opening == none && !is_link) break;
    at = opening != none ? opening : at - 1;
  }
  return at;
}

size_t expression_start(std::string_view line, size_t site) {
  const size_t floor = site - std::min(site, farthest_back);
  const std::string_view before = line.substr(floor, site - floor), name = first_word(line.substr(site));
  // The first letter of the name goes along, so that `if(a)b()` is not taken for one chain.
  size_t start = std::min(chain_start(line.substr(floor, before.size() + (name.empty() ? 0 : 1))), before.size());
  const size_t opening = open_bracket(before.substr(0, start));
  if (opening != none && !line.substr(site + name.size()).starts_with('('))
    start = chain_start(before.substr(0, opening));
  if (before.substr(0, start).ends_with("new ")) start -= 4;
  start += floor;
  while (start < site && (line[start] & 0xc0) == 0x80) ++start;
  return start;
}

size_t expression_end(std::string_view line, size_t start, size_t site) {
  char quote = 0;
  for (size_t at = start, depth = 0; at < line.size(); ++at) {
    const char next = line[at];
    if (quote != 0) {
      if (next == '\\') ++at;
      if (next == quote) quote = 0;
    } else if (std::string_view("\"'`").contains(next)) {
      quote = next;
    } else if (std::string_view("([{").contains(next)) {
      ++depth;
    } else if (depth == 0 && at > site && std::string_view(")]},;").contains(next)) {
      return at;
    } else if (depth != 0 && std::string_view(")]}").contains(next)) {
      --depth;
    }
  }
  return line.size();
}

}  // namespace

std::string text_at(const Sources& sources, Address site) {
  const SourceFile* file = sources.file_at(site);
  if (file == nullptr || site >= file->top_level()) return "";
  const size_t offset = site - file->base, floor = offset - std::min(offset, 2 * longest_text);
  std::string_view line = file->text.substr(floor, offset - floor + 2 * longest_text);
  const size_t line_start = line.substr(0, offset - floor).find_last_of("\r\n") + 1, at = offset - floor - line_start;
  line.remove_prefix(line_start);
  line = line.substr(0, line.find_first_of("\r\n"));
  if (trimmed(line).size() > longest_text) {
    const size_t start = expression_start(line, at);
    line = line.substr(start, expression_end(line, start, at) - start);
  }
  std::string text = shortened(trimmed(line), longest_text);
  std::ranges::replace(text, '\t', ' ');
  return escaped(text);
}

// A file is parsed only once its text shows the number, to tell a literal from digits in a string or a comment.
std::vector<ConstantUse> uses_of_number(const Files& files, const FunctionFacts& function, uint64_t value) {
  const SourceFile* file = files.sources().file_at(function.entry);
  const auto is_in_number = [](char byte) { return is_in_word(byte) || byte == '.'; };
  const bool is_negative = static_cast<int64_t>(value) < 0;
  const auto is_wanted = [&](std::string_view word, bool follows_minus) {
    if (word.ends_with('n')) word.remove_suffix(1);
    const std::optional<double> number = number_value(word);
    return number == static_cast<double>(value) ||
           (is_negative && follows_minus && number == static_cast<double>(-value));
  };
  std::vector<ConstantUse> uses;
  for (const AddressRange& range : file != nullptr ? std::span(function.ranges) : std::span<const AddressRange>()) {
    const std::string_view text = file->text.substr(0, range.end - file->base);
    for (size_t at = range.start - file->base; at < text.size(); ++at) {
      if (text[at] < '0' || text[at] > '9' || (at > 0 && is_in_number(text[at - 1]))) continue;
      const std::string_view word(&text[at], std::find_if_not(&text[at], text.end(), is_in_number));
      if (is_wanted(word, at > 0 && text[at - 1] == '-') && std::ranges::binary_search(files.numbers(*file), at))
        uses.push_back({file->base + at, text_at(files.sources(), file->base + at)});
    }
  }
  return uses;
}

}  // namespace rea::javascript
