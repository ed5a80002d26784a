#include "containers/documents/documents.h"

#include <map>

#include "base/saved_text.h"
#include "base/text.h"
#include "dalvik/android/lines.h"

namespace rea::containers {
namespace {

// A minified file is one line, and a page holds whole lines.
constexpr size_t longest_line = 2000;

void read_text(Bytes bytes, Lines& lines) {
  const std::string converted = has_at(bytes, 0, "\xff\xfe") ? utf8_from_utf16(bytes) : "";
  std::string_view text = converted.empty() ? as_text(bytes) : converted;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (!text.empty()) lines.add(take_line(text));
}

template <auto Read>
void read_android(Bytes bytes, Lines& lines) {
  Read(bytes, [&](std::string_view line) { lines.add(line); });
}

}  // namespace

void Lines::add(std::string_view line) {
  constexpr uint64_t largest = 16 << 20, bytes_for_each_line = 32;
  std::string_view rest = line;
  do {
    size_t length = std::min(rest.size(), longest_line);
    while (length < rest.size() && length > longest_line - 4 && (rest[length] & 0xc0) == 0x80) --length;
    size_ += length + bytes_for_each_line;
    if (size_ > largest) throw damaged("its text was cut at the limit of 16 MiB");
    lines.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  } while (!rest.empty());
}

std::optional<Document> read_document(std::string_view kind, const std::function<Content()>& read) {
  static const std::map<std::string_view, void (*)(Bytes, Lines&)> readers{
      {"text", read_text},
      {"script", read_text},
      {"har", read_text},
      {"plist", read_property_list},
      {"sqlite", read_sqlite_schema},
      {"fit", read_device_tree},
      {"device-tree", read_device_tree},
      {"android-xml", read_android<dalvik::android::xml_lines>},
      {"android-resources", read_android<dalvik::android::table_lines>}};
  if (!readers.contains(kind)) return std::nullopt;
  Lines lines;
  native::Gaps gaps;
  native::attempt(gaps, [&] { readers.at(kind)(read().bytes, lines); });
  return Document{std::move(lines.lines), std::move(gaps)};
}

}  // namespace rea::containers
