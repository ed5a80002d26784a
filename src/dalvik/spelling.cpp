#include "dalvik/spelling.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rea::dalvik {
namespace {

bool is_surrogate(char32_t point) { return point >= 0xd800 && point < 0xe000; }

// One UTF-16 unit, in one to three bytes.
CodePoint first_unit(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.empty() ? 0xff : text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >> 5 == 0b110 ? 2 : lead >> 4 == 0b1110 ? 3 : 0;
  if (length == 0 || length > text.size()) return {};
  char32_t unit = lead & (length == 2 ? 0x1f : 0x0f);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    unit = unit << 6 | (next & 0x3f);
  }
  return {unit, length};
}

CodePoint first_point(std::string_view text) {
  const CodePoint high = first_unit(text);
  if (high.value >> 10 != 0xd800 >> 10) return high;
  const CodePoint low = first_unit(text.substr(high.length));
  if (low.value >> 10 != 0xdc00 >> 10) return high;
  return {0x10000 + ((high.value & 0x3ff) << 10 | (low.value & 0x3ff)), high.length + low.length};
}

std::string converted(std::string_view mutf8, const auto& is_spelled_out) {
  std::string text;
  text.reserve(mutf8.size());
  while (!mutf8.empty()) {
    const auto [point, length] = first_point(mutf8);
    if (length == 0) {
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(mutf8[0]));
    } else if (is_surrogate(point) || is_spelled_out(point)) {
      text += point > 0xffff ? fmt::format("\\U{:08x}", uint32_t{point}) : fmt::format("\\u{:04x}", uint32_t{point});
    } else if (point < 0x80) {
      text += static_cast<char>(point);
    } else {
      append_utf8(text, point);
    }
    mutf8.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

bool is_unfit_for_name(char32_t point) {
  if (point >= 'a' && point <= 'z') return false;
  if (point < 0x7f) return point <= ' ' || std::string_view("!\"#()*+,.:;@\\").contains(static_cast<char>(point));
  const bool is_space = point == 0xa0 || point == 0x1680 || (point >= 0x2000 && point <= 0x200a) || point == 0x202f ||
                        point == 0x205f || point == 0x3000;
  return is_space || is_invisible(point);
}

std::string_view primitive_name(char letter) {
  constexpr std::string_view letters = "VZBSCIJFD";
  constexpr std::array<std::string_view, 9> names{"void", "boolean", "byte",  "short", "char",
                                                  "int",  "long",    "float", "double"};
  return letters.contains(letter) ? names.at(letters.find(letter)) : "";
}

std::string spelled_type(std::string_view descriptor, bool with_package) {
  const size_t dimensions = std::min(descriptor.find_first_not_of('['), descriptor.size());
  std::string_view element = descriptor.substr(dimensions);
  std::string name(element.size() == 1 ? primitive_name(element[0]) : "");
  if (name.empty()) {
    if (element.starts_with('L') && element.ends_with(';')) element = element.substr(1, element.size() - 2);
    name = identifier(with_package ? element : element.substr(element.rfind('/') + 1));
    std::ranges::replace(name, '/', '.');
  }
  for (size_t dimension = 0; dimension < dimensions; ++dimension) name += "[]";
  return name;
}

}  // namespace

std::string decoded(std::string_view mutf8) {
  return converted(mutf8, [](char32_t) { return false; });
}

std::string identifier(std::string_view mutf8) { return mutf8.empty() ? "?" : converted(mutf8, is_unfit_for_name); }
std::string type_name(std::string_view descriptor) { return spelled_type(descriptor, true); }
std::string short_type_name(std::string_view descriptor) { return spelled_type(descriptor, false); }

}  // namespace rea::dalvik
