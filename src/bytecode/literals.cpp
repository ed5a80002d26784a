#include "bytecode/literals.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "base/text.h"
#include "bytecode/values.h"

namespace rea::bytecode {
namespace {

constexpr size_t most_flags = 8;

std::string short_escape(char32_t point, char quote) {
  constexpr std::string_view plain = "\n\r\t\\", letters = "nrt\\";
  if (point == static_cast<char32_t>(quote)) return {'\\', quote};
  const size_t found = point < 0x80 ? plain.find(static_cast<char>(point)) : std::string_view::npos;
  return found == std::string_view::npos ? "" : std::string{'\\', letters[found]};
}

std::string character_text(char32_t point) {
  std::string text = point == 0 ? "\\0" : short_escape(point, '\'');
  if (text.empty())
    text = point >= ' ' && point < 0x7f ? std::string(1, static_cast<char>(point)) : fmt::format("\\u{:04x}", +point);
  return '\'' + text + '\'';
}

std::string float_text(const Value& number, Style style) {
  const bool is_single = number.type.kind == Kind::float32;
  const auto single = std::bit_cast<float>(static_cast<uint32_t>(number.number));
  const double value = is_single ? single : std::bit_cast<double>(number.number);
  if (std::isfinite(value)) {
    const std::string digits = is_single ? fmt::format("{}", single) : fmt::format("{}", value);
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + (is_single ? "f" : "");
  }
  const auto pick = [&](const char* nan, const char* positive, const char* negative) {
    if (std::isnan(value)) return nan;
    return value > 0 ? positive : negative;
  };
  if (style == Style::c) return pick("NAN", "INFINITY", "-INFINITY");
  if (style == Style::csharp)
    return std::string(is_single ? "float." : "double.") + pick("NaN", "PositiveInfinity", "NegativeInfinity");
  return std::string(is_single ? "Float." : "Double.") + pick("NaN", "POSITIVE_INFINITY", "NEGATIVE_INFINITY");
}

// Masks and magic numbers read better in hexadecimal; counts and round numbers do not.
bool is_hexadecimal(uint64_t magnitude) {
  if (magnitude < 255 || magnitude % 100 == 0) return false;
  return magnitude > 0xffff || std::has_single_bit(magnitude + 1) || (magnitude > 4096 && magnitude % 256 == 0);
}

std::string integer_text(uint64_t number, Kind kind, Style style) {
  const bool is_negative = !is_unsigned(kind) && static_cast<int64_t>(number) < 0;
  const uint64_t magnitude = is_negative ? -number : number;
  std::string text = is_negative ? "-" : "";
  // In C and C#, a hexadecimal 0x80000000 is unsigned.
  const bool is_least = is_negative && magnitude == uint64_t{1} << (bits_of(kind) - 1) && bits_of(kind) >= 32;
  if (is_least && style == Style::c) return fmt::format("INT{}_MIN", bits_of(kind));
  text += is_hexadecimal(magnitude) && !is_least ? fmt::format("{:#x}", magnitude) : std::to_string(magnitude);
  if (kind == Kind::uint64 || (kind == Kind::uint32 && magnitude > INT32_MAX)) text += 'U';
  return bits_of(kind) == 64 ? text + 'L' : text;
}

std::optional<std::string> enumerator_text(const Value& number) {
  const auto& names = *number.type.enumerators;
  const std::string prefix = escaped(number.type.name) + '.';
  auto found = names.find(static_cast<int64_t>(number.number));
  if (found != names.end()) return prefix + escaped(found->second);
  if (number.number == 0) return "0";
  if (std::cmp_greater(std::popcount(number.number), most_flags)) return std::nullopt;
  std::vector<std::string> flags;
  for (uint64_t rest = number.number; rest != 0; rest &= rest - 1) {
    found = names.find(static_cast<int64_t>(rest & -rest));
    if (found == names.end()) return std::nullopt;
    flags.push_back(prefix + escaped(found->second));
  }
  return joined(flags, " | ");
}

}  // namespace

std::string number_text(const Value& number, Style style) {
  const Kind kind = number.type.kind;
  if (number.type.enumerators && number.type.name.starts_with(string_cases))
    return string_text(number.type.enumerators->at(static_cast<int64_t>(number.number)), style);
  if (is_float(kind)) return float_text(number, style);
  if (kind == Kind::boolean && style != Style::c) return number.number != 0 ? "true" : "false";
  if (kind == Kind::character && style != Style::c) return character_text(number.number);
  std::string digits = integer_text(number.number, kind, style);
  if (!number.type.enumerators) return digits;
  return enumerator_text(number).value_or(
      fmt::format("({}){}", escaped(number.type.name), digits.starts_with('-') ? '(' + digits + ')' : digits));
}

std::string string_text(std::string_view text, Style style) {
  if (style == Style::c) return in_quotes(text);
  std::string result = "\"";
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const std::string_view bytes = text.substr(0, std::max<size_t>(1, point.length));
    const std::string escape = point.length == 0 ? "" : short_escape(point.value, '"');
    if (!escape.empty()) {
      result += escape;
    } else if (point.length != 0 && point.value <= 0xffff && is_invisible(point.value)) {
      result += fmt::format("\\u{:04x}", +point.value);
    } else {
      result += escaped(bytes);
    }
    text.remove_prefix(bytes.size());
  }
  return result + '"';
}

}  // namespace rea::bytecode
