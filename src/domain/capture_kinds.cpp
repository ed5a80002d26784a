#include "domain/capture_kinds.h"

#include <algorithm>

#include "base/lenient_json.h"
#include "base/saved_text.h"

namespace rea {
namespace {

// Many a configuration has a `log` too, but with other members.
bool is_har(std::string_view start) {
  const std::string text = saved_text(std::string(start));
  JsonSkimmer json(text);
  if (!json.take('{') || json.value() != R"("log")" || !json.take(':') || !json.take('{')) return false;
  for (auto key = json.value(); key && json.take(':'); key = json.value()) {
    if (key == R"("entries")" || key == R"("creator")" || key == R"("pages")") return true;
    if (!json.value() || !json.take(',')) break;
  }
  return false;
}

}  // namespace

std::optional<std::string_view> capture_kind(Bytes bytes) {
  constexpr size_t sample = 1024;
  const std::string_view start = as_text(bytes).substr(0, sample);
  const auto has_number = [&](size_t offset, std::string_view big_endian) {
    const std::string_view found = start.substr(std::min(offset, start.size()), big_endian.size());
    return found == big_endian || std::ranges::equal(found, big_endian | std::views::reverse);
  };
  // With microseconds, with nanoseconds, and with the longer headers of some old Linux systems and routers.
  if (has_number(0, "\xa1\xb2\xc3\xd4") || has_number(0, "\xa1\xb2\x3c\x4d") || has_number(0, "\xa1\xb2\xcd\x34"))
    return "pcap";
  if (start.starts_with("\n\r\r\n") && has_number(8, "\x1a\x2b\x3c\x4d")) return "pcapng";
  if (is_har(start)) return "har";
  return std::nullopt;
}

}  // namespace rea
