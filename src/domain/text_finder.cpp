#include "domain/text_finder.h"

#include <fmt/core.h>

#include <set>

#include "base/saved_text.h"
#include "base/text.h"
#include "domain/text_runs.h"

namespace rea {
namespace {

constexpr char32_t last_ascii = 0x7f, last_latin1 = 0xff;
constexpr size_t shortest_run_for_regex = 4;
// Fewer would be found all over any file.
constexpr size_t fewest_bytes = 3;

// Nothing for UTF-8.
std::optional<std::string> encoding_name(std::optional<TextForm> form) {
  if (!form) return std::nullopt;
  if (form->unit == 1) return "latin1";
  return fmt::format("utf{}{}", 8 * form->unit, form->order == std::endian::big ? "be" : "");
}

// Little-endian text may also read as big-endian, from the end of the letter before. This is where it would start.
std::optional<uint64_t> little_endian_twin(uint64_t offset, std::optional<TextForm> form) {
  return form && form->order == std::endian::big ? std::optional(offset + form->unit - 1) : std::nullopt;
}

// RE2 keeps its table of cases to itself, so the letter is looked for among all that may have one.
std::vector<std::string> cases_of(char32_t code_point) {
  static const std::string cased = [] {
    std::string text;
    for (const auto& [first, last] : {std::pair{U'A', U'\u2d2d'}, {0xa640, 0xabbf}, {0xff21, 0xff5a}}) {
      for (char32_t point = first; point <= last; ++point) append_utf8(text, point);
    }
    return text;
  }();
  std::string letter;
  append_utf8(letter, code_point);
  const TextPattern pattern(letter, false);
  std::vector<std::string> cases{letter};
  std::string_view rest = cased;
  while (const std::optional<size_t> at = pattern.find(rest)) {
    cases.emplace_back(rest.substr(*at, first_code_point(rest.substr(*at)).length));
    rest.remove_prefix(*at + cases.back().size());
  }
  return cases;
}

std::u32string letters_of(std::string_view text) {
  std::u32string letters;
  for (; !text.empty(); text.remove_prefix(first_code_point(text).length)) letters += first_code_point(text).value;
  return letters;
}

// For any one of the cases. Nothing if the form has none of them.
std::optional<std::string> expression_for(std::span<const std::string> cases, std::optional<TextForm> form) {
  std::vector<std::string> choices;
  for (const std::string& letter : cases) {
    if (form && form->unit == 1 && first_code_point(letter).value > last_latin1) continue;
    choices.emplace_back();
    for (const char byte : form ? form->from_utf8(letter) : letter)
      choices.back() += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  }
  if (choices.empty()) return std::nullopt;
  return "(?:" + joined(choices, "|") + ')';
}

std::optional<std::string> expression_for(std::span<const std::vector<std::string>> letters,
                                          std::optional<TextForm> form) {
  std::string expression;
  for (const std::vector<std::string>& cases : letters) {
    const std::optional<std::string> letter = expression_for(cases, form);
    if (!letter) return std::nullopt;
    if (cases.front() == "\n") expression += expression_for(cases_of(U'\r'), form).value_or("") + '?';
    expression += *letter;
  }
  return expression;
}

// A file of text in UTF-8, with each byte that is not read as Latin-1.
class MixedText {
 public:
  explicit MixedText(std::string_view bytes) : bytes_(bytes) {
    size_t copied = 0;
    for (size_t at = 0; at < bytes.size();) {
      const auto byte = static_cast<uint8_t>(bytes[at]);
      const size_t length = byte <= last_ascii ? 1 : first_code_point(bytes.substr(at)).length;
      at += std::max<size_t>(length, 1);
      if (length != 0) continue;
      decoded_ += bytes.substr(copied, at - 1 - copied);
      widened_.push_back(decoded_.size());
      append_utf8(decoded_, byte);
      copied = at;
    }
    if (copied != 0) decoded_ += bytes.substr(copied);
  }

  std::string_view text() const { return widened_.empty() ? bytes_ : decoded_; }
  size_t in_file(size_t offset) const {
    return offset - (std::ranges::lower_bound(widened_, offset) - widened_.begin());
  }

 private:
  std::string_view bytes_;
  std::string decoded_;
  std::vector<size_t> widened_;  // where a letter of `decoded_` takes a byte more than in the file
};

}  // namespace

TextFinder::TextFinder(const SearchQuery& query)
    : pattern_(query.pattern.value_or(""), query.regex), is_regex_(query.regex) {
  const std::string typed = is_regex_ ? "" : query.pattern.value_or("");
  const std::u32string as_typed = letters_of(valid_utf8(typed)), as_read = letters_of(valid_utf8(unescaped(typed)));
  letter_count_ = std::min(as_typed.size(), as_read.size());
  add_spellings(as_typed);
  if (as_read != as_typed) add_spellings(as_read);
}

void TextFinder::add_spellings(const std::u32string& letters) {
  if (letters.empty()) return;
  const char32_t highest = std::ranges::max(letters);
  const bool fits_runs = std::ranges::all_of(letters, is_printable);
  is_ascii_ &= highest <= last_ascii;
  if (fits_runs && highest <= last_ascii) return;
  std::vector<std::vector<std::string>> cases;
  std::ranges::transform(letters, std::back_inserter(cases), cases_of);
  const auto add = [&](std::optional<TextForm> form) {
    const std::optional<std::string> expression = expression_for(cases, form);
    const bool is_short = (form ? form->unit : 1) * letters.size() < fewest_bytes;
    has_short_spelling_ |= expression && is_short;
    if (expression && !is_short) spellings_.push_back({form, BytePattern(*expression, true)});
  };
  if (!fits_runs) add(std::nullopt);
  if (highest > last_ascii) add(TextForm{1});
  if (fits_runs && highest <= last_latin1) return;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    for (const size_t unit : {2, 4}) add(TextForm{unit, order});
  }
}

void TextFinder::find_lines(std::string_view bytes, const Found& found) const {
  const MixedText file(bytes);
  const std::string_view text = file.text();
  std::optional<size_t> match;
  uint64_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t start = text.size() - rest.size();
    const std::string_view line = take_line(rest);
    ++number;
    // Plain text may span lines, so its next match is looked for in all that remains.
    if (!match || *match < start) {
      match = pattern_.find(is_regex_ ? line : text.substr(start));
      if (!match && !is_regex_) return;
      if (match) *match += start;
    }
    if (!match || *match >= text.size() - rest.size() || (line.empty() && letter_count_ == 0)) continue;
    const size_t column = std::min(*match - start, line.size());
    if (!found(file.in_file(*match), {.kind = "text", .value = excerpt(line, column), .line = number})) return;
  }
}

void TextFinder::find_runs(Bytes file, const Found& found) const {
  std::optional<uint64_t> last_hit;
  scan_text_runs(file, letter_count_ == 0 ? shortest_run_for_regex : letter_count_, [&](const TextRun& run) {
    const std::optional<size_t> match = pattern_.find(run.text);
    if (!match || (last_hit && little_endian_twin(run.offset, run.wide_form) == last_hit)) return true;
    last_hit = run.offset;
    return found(run.offset,
                 {.kind = "text", .value = excerpt(run.text, *match), .encoding = encoding_name(run.wide_form)});
  });
}

void TextFinder::find_in_bytes(Bytes file, const Found& found) const {
  bool wants_more = true;
  find_runs(file, [&](uint64_t offset, SearchHit hit) { return wants_more = found(offset, std::move(hit)); });
  std::set<uint64_t> hits;
  for (const Spelling& spelling : spellings_) {
    if (!wants_more) return;
    spelling.bytes.scan(file, [&](uint64_t offset, uint64_t length) {
      if (hits.contains(little_endian_twin(offset, spelling.form).value_or(offset))) return true;
      hits.insert(offset);
      const Bytes bytes = file.subspan(offset, length);
      const std::string text = spelling.form ? spelling.form->to_utf8(bytes) : std::string(as_text(bytes));
      return wants_more =
                 found(offset, {.kind = "text", .value = excerpt(text, 0), .encoding = encoding_name(spelling.form)});
    });
  }
}

void TextFinder::declare_gaps(Coverage& coverage) const {
  if (is_regex_)
    coverage.add_gap(fmt::format("outside strings, a regex meets only runs of {} letters in UTF-8 or wide Latin-1",
                                 shortest_run_for_regex));
  if (!is_ascii_) coverage.add_gap("no code page but Latin-1 was tried; search for the bytes of another");
  if (has_short_spelling_)
    coverage.add_gap("the text was not looked for in an encoding where it has only one or two bytes");
}

}  // namespace rea
