#include "base/text_forms.h"

#include <algorithm>

#include "base/text.h"

namespace rea {
namespace {

// To or from little-endian.
std::string reordered(std::string bytes, TextForm form) {
  for (size_t at = 0; form.order == std::endian::big && at + form.unit <= bytes.size(); at += form.unit)
    std::ranges::reverse(std::span(bytes).subspan(at, form.unit));
  return bytes;
}

}  // namespace

std::string TextForm::from_utf8(std::string_view text) const {
  std::string bytes;
  const auto add = [&](char32_t value) {
    for (size_t byte = 0; byte < unit; ++byte) bytes += static_cast<char>(value >> (8 * byte));
  };
  while (!text.empty()) {
    const auto [point, length] = first_code_point(text);
    const bool is_pair = unit == 2 && point > 0xffff;
    if (is_pair) add(0xd800 + ((point - 0x10000) >> 10));
    add(is_pair ? 0xdc00 + (point & 0x3ff) : point);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return reordered(std::move(bytes), *this);
}

std::string TextForm::to_utf8(Bytes units) const {
  const std::string bytes = reordered(std::string(as_text(units)), *this);
  if (unit == 2) return utf8_from_utf16(as_bytes(bytes));
  std::string text;
  for (ByteReader reader(as_bytes(bytes), "text"); reader.remaining() >= unit;)
    append_utf8(text, unit == 1 ? reader.u8() : reader.u32());
  return text;
}

}  // namespace rea
