#include "setup/edit/encoding.h"

#include "base/text.h"

namespace rea::setup {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf", little_endian_mark = "\xff\xfe", big_endian_mark = "\xfe\xff";

std::string with_pairs_swapped(std::string bytes) {
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) std::swap(bytes[at], bytes[at + 1]);
  return bytes;
}

// Little-endian.
std::string utf16_from_utf8(std::string_view text) {
  std::string units;
  const auto add = [&](char32_t unit) { units += {static_cast<char>(unit), static_cast<char>(unit >> 8)}; };
  while (!text.empty()) {
    const auto [point, length] = first_code_point(text);
    if (point > 0xffff) add(0xd800 + ((point - 0x10000) >> 10));
    add(point > 0xffff ? 0xdc00 + (point & 0x3ff) : point);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return units;
}

}  // namespace

Encoding::Encoding(std::string_view bytes) {
  for (const std::string_view mark : {utf8_mark, little_endian_mark, big_endian_mark}) {
    if (!bytes.starts_with(mark)) continue;
    while (bytes.substr(marks_.size()).starts_with(mark)) marks_ += mark;
  }
}

std::string Encoding::decode(std::string_view bytes) const {
  std::string body(bytes.substr(marks_.size()));
  if (marks_.starts_with(big_endian_mark)) return utf8_from_utf16(as_bytes(with_pairs_swapped(body)));
  if (marks_.starts_with(little_endian_mark)) return utf8_from_utf16(as_bytes(body));
  return body;
}

std::string Encoding::encode(std::string_view text) const {
  if (marks_.starts_with(big_endian_mark)) return marks_ + with_pairs_swapped(utf16_from_utf8(text));
  if (marks_.starts_with(little_endian_mark)) return marks_ + utf16_from_utf8(text);
  return marks_ + std::string(text);
}

}  // namespace rea::setup
