#include "domain/patterns.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/address.h"
#include "base/error.h"
#include "base/text.h"

namespace rea {
namespace {

std::shared_ptr<const RE2> compiled(const std::string& pattern, RE2::Options options) {
  options.set_log_errors(false);
  auto expression = std::make_shared<const RE2>(pattern, options);
  if (!expression->ok()) {
    throw Error(ErrorCode::invalid_request, "pattern is no valid regular expression: " + expression->error(),
                "Use RE2 syntax, which has no look-around or back-reference, or leave regex off.");
  }
  return expression;
}

// A class of the bytes that two digits allow.
std::string byte_class(std::string_view digits) {
  std::string allowed;
  for (unsigned byte = 0; byte < 256; ++byte) {
    const std::string spelled = fmt::format("{:02x}", byte);
    if ((digits[0] == '?' || digits[0] == spelled[0]) && (digits[1] == '?' || digits[1] == spelled[1])) {
      allowed += "\\x" + spelled;
    }
  }
  return '[' + allowed + ']';
}

std::string expression_for_hex(const std::string& pattern) {
  std::string spaced = lowercase(pattern);
  RE2::GlobalReplace(&spaced, R"(0x|\\x|[,\s])", " ");
  std::string expression;
  for (std::string_view group : split(spaced, ' ')) {
    if (group == "?") group = "??";
    if (group.size() % 2 != 0 || group.find_first_not_of("0123456789abcdef?") != std::string_view::npos) {
      throw Error(ErrorCode::invalid_request, fmt::format("{} in pattern is not hex bytes", in_quotes(group)),
                  "Give pairs of hex digits, with ?? for any byte: \"1f 8b ?? 00\". Text is found with kind strings.");
    }
    for (; !group.empty(); group.remove_prefix(2)) expression += byte_class(group);
  }
  if (expression.empty()) throw Error(ErrorCode::invalid_request, "pattern has no bytes");
  return expression;
}

}  // namespace

// Each call of RE2 takes locks, which cost more than looking through a name. This is Horspool's search, in any case.
class TextPattern::QuickCheck {
 public:
  explicit QuickCheck(std::string_view pattern) : start_(pattern.substr(0, longest_start)) {
    steps_.fill(start_.size());
    for (size_t at = 0; at + 1 < start_.size(); ++at) steps_[folded(start_[at])] = start_.size() - 1 - at;
  }

  bool may_match(std::string_view text) const {
    if (text.size() > longest_text) return true;
    for (size_t end = start_.size(); end <= text.size(); end += steps_[folded(text[end - 1])]) {
      if (folded(text[end - 1]) == folded(start_.back()) &&
          std::ranges::equal(text.substr(end - start_.size(), start_.size()), start_, {}, folded, folded))
        return true;
    }
    // The Kelvin sign and the long s are cases of ASCII letters.
    return text.contains("\u212a") || text.contains("\u017f");
  }

 private:
  static constexpr size_t longest_start = 32, longest_text = 4096;

  // It confuses some other characters too, which only lets more through.
  static uint8_t folded(char letter) { return letter | 0x20; }

  std::string start_;
  std::array<uint8_t, 256> steps_{};
};

TextPattern::TextPattern(const std::string& pattern, bool is_regex) {
  RE2::Options options;
  options.set_case_sensitive(is_regex);
  if (pattern.empty()) return;
  std::string text = RE2::QuoteMeta(pattern) + (pattern.contains('\\') ? '|' + RE2::QuoteMeta(unescaped(pattern)) : "");
  RE2::GlobalReplace(&text, R"(\\\n)", R"(\\r?\\n)");
  expression_ = compiled(is_regex ? pattern : text, options);
  const auto is_plain = [](uint8_t letter) { return letter < 0x80 && letter != '\\' && letter != '\n'; };
  if (!is_regex && std::ranges::all_of(pattern, is_plain)) quick_check_ = std::make_shared<const QuickCheck>(pattern);
}

std::optional<size_t> TextPattern::find(std::string_view text) const {
  if (!expression_) return 0;
  if (quick_check_ && !quick_check_->may_match(text)) return std::nullopt;
  // Asking where is dearer than asking whether, and most texts do not match.
  re2::StringPiece match;
  if (!RE2::PartialMatch(text, *expression_) || !expression_->Match(text, 0, text.size(), RE2::UNANCHORED, &match, 1)) {
    return std::nullopt;
  }
  return match.data() - text.data();
}

BytePattern::BytePattern(const std::string& pattern, bool is_regex) : overlapping_(!is_regex) {
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  expression_ = compiled(is_regex ? pattern : expression_for_hex(pattern), options);
}

BytePattern BytePattern::literal(std::string_view bytes) { return {hex_digits(as_bytes(bytes)), false}; }

void BytePattern::scan(Bytes bytes, const std::function<bool(uint64_t, uint64_t)>& found) const {
  const std::string_view text = as_text(bytes);
  re2::StringPiece match;
  for (size_t from = 0;
       from < text.size() && expression_->Match(text, from, text.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t offset = match.data() - text.data();
    if (!match.empty() && !found(offset, match.size())) return;
    from = offset + (overlapping_ || match.empty() ? 1 : match.size());
  }
}

uint64_t parse_constant(std::string_view text) {
  const std::string spelling = lowercase(trimmed(text));
  const bool negative = spelling.starts_with('-');
  const std::string_view digits = std::string_view(spelling).substr(negative ? 1 : 0);
  const std::optional<Address> in_hex = parse_address(digits);
  const std::optional<uint64_t> value = in_hex ? in_hex->value : parse_unsigned(digits, 10);
  if (!value) {
    throw Error(ErrorCode::invalid_request, fmt::format("pattern {} is no integer of 64 bits", in_quotes(text)),
                "Give it in decimal, or in hex after 0x.");
  }
  return negative ? -*value : *value;
}

}  // namespace rea
