#include "domain/line_diff.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace rea {
namespace {

// The work grows with the square of what differs. Past this many lines, all is given as replaced.
constexpr size_t most_differences = 3000;
constexpr size_t context = 2;

// One of ' ', '-' and '+' for each line of the diff, by Myers's method. Debian's diff library does not compile with
// clang 19. `reach[d][i]` is how far into `left` a script gets with d differences, of which i are removals.
std::optional<std::string> shortest_script(std::span<const DiffLine> left, std::span<const DiffLine> right) {
  std::vector<std::vector<size_t>> reach;
  const auto ends_in_removal = [&](size_t d, size_t i) {
    return i == d || (i != 0 && reach[d - 1][i - 1] >= reach[d - 1][i]);
  };
  const auto start_of = [&](size_t d, size_t i) {
    return d == 0 ? 0 : ends_in_removal(d, i) ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
  };
  for (size_t d = 0; d <= most_differences; ++d) {
    reach.emplace_back(d + 1);
    for (size_t i = 0; i <= d; ++i) {
      size_t& from = reach[d][i] = start_of(d, i);
      size_t to = from + d - 2 * i;
      for (; from < left.size() && to < right.size() && left[from].key == right[to].key; ++to) ++from;
      if (from != left.size() || to != right.size()) continue;
      std::string script;
      for (; d != 0; --d) {
        const bool removes = ends_in_removal(d, i);
        script.append(reach[d][i] - start_of(d, i), ' ') += removes ? '-' : '+';
        i -= removes ? 1 : 0;
      }
      script.append(reach[0][0], ' ');
      return std::string(script.rbegin(), script.rend());
    }
  }
  return std::nullopt;
}

std::string edit_script(std::span<const DiffLine> left, std::span<const DiffLine> right) {
  std::optional<std::string> script = shortest_script(left, right);
  if (!script) return std::string(left.size(), '-').append(right.size(), '+');
  // In each run of differences, the removals come first.
  for (size_t start = 0, end = 0; start < script->size(); start = end + 1) {
    end = std::min(script->find(' ', start), script->size());
    std::ranges::sort(std::span(*script).subspan(start, end - start), std::greater());
  }
  return *script;
}

// A literal is matched so that nothing in it is taken for a name.
constexpr std::string_view literals = R"re("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|)re";

std::vector<DiffLine> without_automatic_names(std::span<const std::string> lines, const RE2& pattern,
                                              bool (*is_automatic)(std::string_view line, size_t start, size_t size),
                                              bool numbers_them) {
  std::unordered_map<std::string, size_t> numbers;
  std::vector<DiffLine> plain;
  for (const std::string& line : lines) {
    if (line.substr(std::min(line.find_first_not_of(' '), line.size())).starts_with("//")) continue;
    std::string key;
    size_t done = std::min(line.find_first_not_of(' '), line.size());
    for (re2::StringPiece match; pattern.Match(line, done, line.size(), RE2::UNANCHORED, &match, 1);) {
      const size_t start = match.data() - line.data();

      key.append(line, done, start - done);
      if (match[0] == '"' || match[0] == '\'' || !is_automatic(line, start, match.size())) {
        key.append(match.data(), match.size());
      } else {
        key += '$';
        if (numbers_them) key += std::to_string(numbers.try_emplace(std::string(match), numbers.size()).first->second);
      }
      done = start + match.size();
    }
    plain.push_back({key.append(line, done), line});
  }
  return plain;
}

bool is_no_field(std::string_view line, size_t start, size_t /*size*/) {
  return start == 0 || (line[start - 1] != '>' && line[start - 1] != '.');
}

bool may_be_minified(std::string_view line, size_t start, size_t size) {
  const std::string_view word = line.substr(start, size), before = line.substr(0, start);
  const bool is_property = before.ends_with('.') && !before.ends_with("...");
  const bool is_keyword = word == "if" || word == "in" || word == "of" || word == "do" || word == "as";
  const bool is_short =
      size <= 2 || (size == 3 && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos);
  return is_short && !is_property && !is_keyword && std::isdigit(static_cast<uint8_t>(word[0])) == 0;
}

// One new variable renumbers all after it, so the numbers are looked at only if nothing else differs.
LineDiff diff_but_for_names(std::span<const std::string> left, std::span<const std::string> right, const RE2& pattern,
                            bool (*is_automatic)(std::string_view, size_t, size_t)) {
  const auto diff = [&](bool numbers_them) {
    return diff_lines(without_automatic_names(left, pattern, is_automatic, numbers_them),
                      without_automatic_names(right, pattern, is_automatic, numbers_them));
  };
  const LineDiff coarse = diff(false);
  return !coarse.lines.empty() ? coarse : diff(true);
}

}  // namespace

LineDiff diff_lines(std::span<const DiffLine> left, std::span<const DiffLine> right) {
  const std::string script = edit_script(left, right);
  LineDiff diff;
  bool was_shown = false;
  for (size_t step = 0, from = 0, to = 0; step < script.size(); ++step) {
    const size_t first = step - std::min(step, context);
    const bool is_shown = script.substr(first, step + context + 1 - first).find_first_not_of(' ') != std::string::npos;
    if (is_shown && !was_shown && !diff.lines.empty()) diff.lines.emplace_back("@@");
    if (is_shown) diff.lines.push_back(script[step] + (script[step] == '-' ? left[from] : right[to]).text);
    was_shown = is_shown;
    diff.removed += script[step] == '-' ? 1 : 0;
    diff.added += script[step] == '+' ? 1 : 0;
    from += script[step] == '+' ? 0 : 1;
    to += script[step] == '-' ? 0 : 1;
  }
  return diff;
}

LineDiff diff_pseudocode(std::span<const std::string> left, std::span<const std::string> right) {
  static const RE2 names(std::string(literals) +
                         R"(@0x[0-9a-f]+|\b(?:(?:sub|g|loc|local|arg|gap)_|[vwS])[0-9a-f]+(?:_\d*)?\b)");
  return diff_but_for_names(left, right, names, is_no_field);
}

LineDiff diff_source(std::span<const std::string> left, std::span<const std::string> right) {
  static const RE2 words(std::string(literals) + R"([\w$]+)");
  return diff_but_for_names(left, right, words, may_be_minified);
}

}  // namespace rea
