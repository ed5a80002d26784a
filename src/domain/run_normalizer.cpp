#include "domain/run_normalizer.h"

#include <fmt/core.h>

#include <ctime>

#include "base/error.h"

namespace rea {
namespace {

constexpr uint64_t seconds_in_a_day = 86'400;

std::string replaced(std::string text, std::string_view part, std::string_view mark) {
  if (part.empty() || !text.contains(part)) return text;
  std::string result;
  size_t from = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, from)) {
    result.append(text, from, at - from).append(mark);
    from = at + part.size();
  }
  return result.append(text, from);
}

std::string rewritten(std::string_view text, const BytePattern& pattern, auto rewrite) {
  std::string result;
  size_t from = 0;
  pattern.scan(as_bytes(text), [&](uint64_t at, uint64_t length) {
    result.append(text, from, at - from).append(rewrite(text.substr(at, length)));
    from = at + length;
    return true;
  });
  return result.append(text, from);
}

// "<##:##:##.>": the format stays, so that seconds do not pass for milliseconds. Some printers trim a fraction.
std::string shape_of(std::string_view moment) {
  std::string shape(moment.substr(0, moment.find_first_of(".,")));
  std::ranges::replace_if(shape, [](unsigned char letter) { return std::isdigit(letter) != 0; }, '#');
  return fmt::format("<{}{}>", shape, moment.substr(shape.size(), 1));
}

std::string date_text(uint64_t seconds, const char* format) {
  const auto time = static_cast<time_t>(seconds);
  tm parts{};
  std::array<char, 64> text{};
  return {text.data(), gmtime_r(&time, &parts) != nullptr ? strftime(text.data(), text.size(), format, &parts) : 0};
}

}  // namespace

RunNormalizer::RunNormalizer(const RawCapture& run, const Normalization& rules)
    : rules_(rules),
      program_(run.program),
      name_(run.program.substr(run.program.rfind('/') + 1)),
      folder_(run.folder),
      earliest_(run.started - 1),
      latest_(run.ended + 1) {
  for (const char* format : {"%Y-%m-%d", "%Y/%m/%d", "%a, %d %b %Y", "%d/%b/%Y", "%a %b %e ", "%b %e "}) {
    for (const uint64_t moment : {earliest_, latest_}) dates_.emplace_back(date_text(moment, format), format);
  }
  for (const std::string& expression : rules.ignored) {
    try {
      ignored_.emplace_back(expression, true);
    } catch (const Error&) {
      throw Error(ErrorCode::invalid_request, fmt::format("ignore: {} is no regular expression", in_quotes(expression)),
                  "Use RE2 syntax, which has no look-around or back-reference.");
    }
  }
}

// A program's name alone may be an ordinary word, so it counts only where programs give it.
std::string RunNormalizer::without_paths(std::string line) const {
  constexpr std::string_view mark = "<program>", usage = "usage: ";
  line = replaced(replaced(std::move(line), folder_, "<folder>"), program_, mark);
  if (line.starts_with(name_ + ": ")) line.replace(0, name_.size(), mark);
  if (lowercase(line.substr(0, usage.size())) == usage && line.compare(usage.size(), name_.size(), name_) == 0)
    line.replace(usage.size(), name_.size(), mark);
  return line;
}

// A time of day in UTC, or the time since 1970 in seconds or their thousandths, millionths or billionths.
bool RunNormalizer::is_clock_reading(std::string_view text) const {
  const auto number = [&](size_t at, size_t digits) { return parse_unsigned(text.substr(at, digits), 10).value_or(0); };
  if (text[2] != ':') {
    const size_t digits = std::min(text.find('.'), text.size());
    return digits % 3 == 1 && digits <= 19 && number(0, 10) >= earliest_ && number(0, 10) <= latest_;
  }
  const uint64_t of_day = (number(0, 2) * 3600) + (number(3, 2) * 60) + number(6, 2);
  return (of_day + seconds_in_a_day - (earliest_ % seconds_in_a_day)) % seconds_in_a_day <= latest_ - earliest_;
}

std::string RunNormalizer::without_times(std::string line) const {
  static const BytePattern reading(R"(\d\d:\d\d:\d\d([.,]\d+)?|\d{10,}(\.\d+)?)", true);
  std::string timeless = rewritten(line, reading, [&](std::string_view text) {
    return is_clock_reading(text) ? shape_of(text) : std::string(text);
  });
  if (timeless == line) return line;
  for (const auto& [date, format] : dates_) timeless = replaced(std::move(timeless), date, format);
  return timeless;
}

std::string RunNormalizer::normalized(std::string_view line, std::set<std::string>* used) const {
  std::string text(line);
  const auto take = [&](std::string result, const std::string& rule) {
    if (used != nullptr && result != text) used->insert(rule);
    text = std::move(result);
  };
  for (const RunVariable variable : rules_.variables)
    take(variable == RunVariable::paths ? without_paths(text) : without_times(text), name_of(variable));
  for (size_t index = 0; index < ignored_.size(); ++index) {
    take(rewritten(text, ignored_[index], [](std::string_view) { return "<ignored>"; }),
         "ignore " + in_quotes(rules_.ignored[index]));
  }
  return text;
}

}  // namespace rea
