#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/address.h"

namespace rea {
namespace {

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }
bool is_surrogate(char32_t unit) { return unit >= 0xd800 && unit <= 0xdfff; }

std::string escape_sequence(char32_t point) {
  if (point == '\n') return "\\n";
  if (point == '\r') return "\\r";
  if (point == '\t') return "\\t";
  const auto number = static_cast<uint32_t>(point);
  if (point < 0x80) return fmt::format("\\x{:02x}", number);
  return point > 0xffff ? fmt::format("\\U{:08x}", number) : fmt::format("\\u{:04x}", number);
}

template <class Spell>
std::string respelled(std::string_view text, Spell spell) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else if (!spell(result, point.value)) {
      result += text.substr(0, point.length);
    }
    text.remove_prefix(std::max<size_t>(point.length, 1));
  }
  return result;
}

bool spell_invisible(std::string& result, char32_t point) {
  if ((point >= ' ' && point <= '~') || !is_invisible(point)) return false;
  result += escape_sequence(point);
  return true;
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == right[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

CodePoint first_code_point(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return {};
  char32_t value = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return {};
    value = value << 6 | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  if (value < least[length] || value > 0x10ffff || is_surrogate(value)) return {};
  return {value, length};
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  const int continuations = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  text += static_cast<char>(0xff80U >> continuations | code_point >> (6 * continuations));
  for (int shift = 6 * (continuations - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | (code_point >> shift & 0x3f));
  }
}

std::string utf8_from_utf16(Bytes units) {
  const auto unit_at = [&](size_t at) { return at + 1 < units.size() ? char32_t(units[at] | units[at + 1] << 8) : 0; };
  std::string text;
  for (size_t at = 0; at + 1 < units.size(); at += 2) {
    char32_t point = unit_at(at);
    if ((point & 0xfc00) == 0xd800 && (unit_at(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit_at(at) & 0x3ff));
    }
    append_utf8(text, is_surrogate(point) ? 0xfffd : point);
  }
  return text;
}

bool is_invisible(char32_t point) {
  constexpr std::array<std::pair<char32_t, char32_t>, 10> ranges{{{0, 0x1f},
                                                                  {0x7f, 0x9f},
                                                                  {0xad, 0xad},
                                                                  {0x61c, 0x61c},
                                                                  {0x200b, 0x200f},
                                                                  {0x2028, 0x202e},
                                                                  {0x2060, 0x206f},
                                                                  {0xfeff, 0xfeff},
                                                                  {0xfff9, 0xfffb},
                                                                  {0xe0000, 0xe01ef}}};
  return std::ranges::any_of(ranges, [&](auto range) { return range.first <= point && point <= range.second; });
}

std::string valid_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char byte) { return (byte & 0x80) == 0; })) return std::string(bytes);
  return respelled(bytes, [](std::string&, char32_t) { return false; });
}

std::string escaped(std::string_view text) { return respelled(text, spell_invisible); }

std::string in_quotes(std::string_view text) {
  const auto spell = [](std::string& result, char32_t point) {
    if (point == '"' || point == '\\') result += '\\';
    return spell_invisible(result, point);
  };
  return '"' + respelled(text, spell) + '"';
}

std::string unescaped(std::string_view text) {
  constexpr std::string_view letters = "nrt\"\\";
  constexpr std::string_view meanings = "\n\r\t\"\\";
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view sequence = text[at] == '\\' ? text.substr(at + 1, 3) : "";
    const auto byte =
        sequence.size() == 3 && sequence[0] == 'x' ? parse_unsigned(sequence.substr(1), 16) : std::nullopt;
    if (byte && *byte < 0x80) {
      plain += static_cast<char>(*byte);
      at += 3;
    } else if (!sequence.empty() && letters.contains(sequence[0])) {
      plain += meanings[letters.find(text[++at])];
    } else {
      plain += text[at];
    }
  }
  return plain;
}

std::string shortened(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && is_continuation(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "…";
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string joined(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string hex_digits(Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const uint8_t byte : bytes) text += {digits[byte >> 4], digits[byte & 15]};
  return text;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> near_names(std::string_view wanted, std::span<const std::string_view> candidates) {
  constexpr size_t most = 5;
  constexpr size_t longest = 200;
  const std::string needle = lowercase(wanted.substr(0, longest));
  const size_t tolerance = std::min<size_t>(1 + needle.size() / 4, 3);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > longest || candidate.size() + tolerance < needle.size()) continue;
    const std::string name = lowercase(candidate);
    if (needle.size() > 2 && name.contains(needle)) {
      near.emplace_back(name.size() - needle.size(), candidate);
    } else if (name.size() <= needle.size() + tolerance) {
      if (const size_t distance = edit_distance(needle, name); distance <= tolerance) {
        near.emplace_back(distance, candidate);
      }
    }
  }
  std::ranges::sort(near);
  std::vector<std::string> names;
  for (const auto& [distance, name] : near) {
    if (names.size() < most && (names.empty() || names.back() != name)) names.emplace_back(name);
  }
  return names;
}

std::string single_spaced(std::string_view text) {
  constexpr std::u32string_view spaces = U" \t\n\v\f\r\u00a0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff";
  std::string even;
  for (bool is_apart = false; !text.empty();) {
    const CodePoint point = first_code_point(text);
    const size_t length = std::max<size_t>(point.length, 1);
    const bool is_space =
        point.length != 0 && (spaces.contains(point.value) || (point.value >= 0x2000 && point.value <= 0x200a));
    if (!is_space) even.append(is_apart && !even.empty() ? " " : "").append(text.substr(0, length));
    is_apart = is_space;
    text.remove_prefix(length);
  }
  return even;
}

}  // namespace rea
