#include "setup/edit/encoding.h"

#include "base/text_forms.h"

namespace rea::setup {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf", little_endian_mark = "\xff\xfe", big_endian_mark = "\xfe\xff";

// Nothing for UTF-8.
std::optional<TextForm> form_after(std::string_view marks) {
  if (marks.starts_with(big_endian_mark)) return TextForm{2, std::endian::big};
  return marks.starts_with(little_endian_mark) ? std::optional(TextForm{2}) : std::nullopt;
}

}  // namespace

Encoding::Encoding(std::string_view bytes) {
  for (const std::string_view mark : {utf8_mark, little_endian_mark, big_endian_mark}) {
    if (!bytes.starts_with(mark)) continue;
    while (bytes.substr(marks_.size()).starts_with(mark)) marks_ += mark;
  }
}

std::string Encoding::decode(std::string_view bytes) const {
  bytes.remove_prefix(marks_.size());
  const std::optional<TextForm> form = form_after(marks_);
  return form ? form->to_utf8(as_bytes(bytes)) : std::string(bytes);
}

std::string Encoding::encode(std::string_view text) const {
  const std::optional<TextForm> form = form_after(marks_);
  return marks_ + (form ? form->from_utf8(text) : std::string(text));
}

}  // namespace rea::setup
