#include "domain/text_finder.h"

#include <fmt/core.h>

#include "base/saved_text.h"
#include "base/text.h"
#include "domain/text_runs.h"

namespace rea {
namespace {

constexpr char32_t last_ascii = 0x7f, last_latin1 = 0xff;
constexpr size_t shortest_run_for_regex = 4;

std::string encoding_name(TextForm form) {
  if (form.unit == 1) return "latin1";
  return fmt::format("utf{}{}", 8 * form.unit, form.order == std::endian::big ? "be" : "");
}

// RE2 keeps its table of cases to itself, so the letter is looked for among all that may have one.
std::vector<std::string> cases_of(const std::string& letter) {
  static const std::string cased = [] {
    std::string text;
    for (const auto& [first, last] : {std::pair{U'A', U'\u2d2d'}, {0xa640, 0xabbf}, {0xff21, 0xff5a}}) {
      for (char32_t point = first; point <= last; ++point) append_utf8(text, point);
    }
    return text;
  }();
  const TextPattern pattern(letter, false);
  std::vector<std::string> cases{letter};
  std::string_view rest = cased;
  while (const std::optional<size_t> at = pattern.find(rest)) {
    cases.emplace_back(rest.substr(*at, first_code_point(rest.substr(*at)).length));
    rest.remove_prefix(*at + cases.back().size());
  }
  return cases;
}

bool is_latin1(const std::string& letter) { return first_code_point(letter).value <= last_latin1; }
bool has_latin1_case(const std::vector<std::string>& cases) { return std::ranges::any_of(cases, is_latin1); }

std::string expression_for(std::span<const std::string> cases, TextForm form) {
  std::vector<std::string> choices;
  for (const std::string& letter : cases) {
    if (form.unit == 1 && !is_latin1(letter)) continue;
    choices.emplace_back();
    for (const char byte : form.from_utf8(letter))
      choices.back() += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
  return "(?:" + joined(choices, "|") + ')';
}

}  // namespace

TextFinder::TextFinder(const SearchQuery& query)
    : pattern_(query.pattern.value_or(""), query.regex), is_regex_(query.regex) {
  const std::string text = is_regex_ ? "" : valid_utf8(unescaped(query.pattern.value_or("")));
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(letters_.back().size())) {
    highest_ = std::max(highest_, first_code_point(rest).value);
    letters_.emplace_back(rest.substr(0, first_code_point(rest).length));
  }
  if (highest_ <= last_ascii) return;
  std::vector<std::vector<std::string>> cases;
  std::ranges::transform(letters_, std::back_inserter(cases), cases_of);
  constexpr auto big = std::endian::big;
  for (const TextForm form : {TextForm{1}, {2}, {4}, {2, big}, {4, big}}) {
    if (form.unit == 1 ? !std::ranges::all_of(cases, has_latin1_case) : highest_ <= last_latin1) continue;
    // Two bytes would be found all over any file.
    if (form.unit == 2 && letters_.size() == 1) continue;
    std::string expression;
    for (const std::vector<std::string>& letter : cases) expression += expression_for(letter, form);
    spellings_.push_back({form, BytePattern(expression, true)});
  }
}

void TextFinder::find_lines(std::string_view text, const Found& found) const {
  if (!is_regex_ && !pattern_.find(text)) return;
  uint64_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    ++number;
    const std::optional<size_t> match = line.empty() ? std::nullopt : pattern_.find(line);
    if (match &&
        !found(line.data() - text.data() + *match, {.kind = "text", .value = excerpt(line, *match), .line = number}))
      return;
  }
}

void TextFinder::find_runs(Bytes file, const Found& found) const {
  std::optional<uint64_t> last_hit;
  scan_text_runs(file, letters_.empty() ? shortest_run_for_regex : letters_.size(), [&](const TextRun& run) {
    const bool is_repeated = run.form.order == std::endian::big && last_hit == run.offset + run.form.unit - 1;
    const std::optional<size_t> match = pattern_.find(run.text);
    if (!match || is_repeated) return true;
    last_hit = run.offset;
    SearchHit hit{.kind = "text", .value = excerpt(run.text, *match)};
    if (run.form.unit > 1) hit.encoding = encoding_name(run.form);
    return found(run.offset, std::move(hit));
  });
}

void TextFinder::find_in_bytes(Bytes file, const Found& found) const {
  bool has_hits = false, wants_more = true;
  const auto add = [&](uint64_t offset, SearchHit hit) {
    has_hits = true;
    return wants_more = found(offset, std::move(hit));
  };
  find_runs(file, add);
  for (const Spelling& spelling : spellings_) {
    // Little-endian text also reads as big-endian, one byte earlier.
    if (!wants_more || (has_hits && spelling.form.order == std::endian::big)) return;
    spelling.bytes.scan(file, [&](uint64_t offset, uint64_t length) {
      return add(offset, {.kind = "text",
                          .value = excerpt(spelling.form.to_utf8(file.subspan(offset, length)), 0),
                          .encoding = encoding_name(spelling.form)});
    });
  }
}

void TextFinder::declare_gaps(Coverage& coverage) const {
  if (is_regex_)
    coverage.add_gap(fmt::format("outside strings, a regex meets only runs of {} letters in UTF-8 or wide Latin-1",
                                 shortest_run_for_regex));
  if (highest_ > last_ascii) coverage.add_gap("no code page but Latin-1 was tried; search for the bytes of another");
  if (highest_ > last_latin1 && letters_.size() == 1) coverage.add_gap("one letter alone is not looked for in UTF-16");
}

}  // namespace rea
