#include "base/saved_text.h"

#include "base/text_forms.h"

namespace rea {

std::string saved_text(std::string bytes) {
  if (bytes.starts_with("\xfe\xff")) bytes = TextForm{2, std::endian::big}.to_utf8(as_bytes(bytes));
  if (bytes.starts_with("\xff\xfe")) bytes = TextForm{2}.to_utf8(as_bytes(bytes));
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace rea
