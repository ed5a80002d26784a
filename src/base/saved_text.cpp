#include "base/saved_text.h"

#include "base/text.h"

namespace rea {

std::string saved_text(std::string bytes) {
  if (bytes.starts_with("\xfe\xff")) {
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) std::swap(bytes[at], bytes[at + 1]);
  }
  if (bytes.starts_with("\xff\xfe")) bytes = utf8_from_utf16(as_bytes(bytes));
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
