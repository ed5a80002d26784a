#include "domain/text_runs.h"

#include <algorithm>

#include "base/text.h"

namespace rea {
namespace {

// Of the printable character that `bytes` start with; zero if there is none.
template <size_t Unit>
size_t printable_length(Bytes bytes) {
  if (bytes.size() < Unit) return 0;
  if (Unit == 1 && bytes[0] >= 0x80) {
    const CodePoint point = first_code_point(as_text(bytes));
    return is_printable(point.value) ? point.length : 0;
  }
  for (size_t byte = 1; byte < Unit; ++byte) {
    if (bytes[byte] != 0) return 0;
  }
  return is_printable(bytes[0]) ? Unit : 0;
}

// The first place from `start` on where a run of this size is not plainly impossible. Its last byte is tried first, so
// that most of a file is never looked at.
template <size_t Unit>
size_t skip_to_room(Bytes file, size_t start, size_t size) {
  const auto ends_every_run = [&](size_t at) {
    if (Unit == 1) return file[at] < 0x80 && !is_printable(file[at]);
    return (file[at] != 0 && file[at - 1] != 0) ||
           (at >= Unit && (file[at] | file[at - 1] | file[at + 1 - Unit] | file[at - (Unit / 2)]) == 0);
  };
  for (size_t seen = start; size <= file.size() - start;) {
    size_t at = start + size - 1;
    while (at > seen && !ends_every_run(at)) --at;
    if (at <= seen) return start;
    seen = start + size - 1;
    start = at;
  }
  return file.size();
}

template <size_t Unit>
bool scan_runs(Bytes file, size_t shortest, const std::function<bool(const TextRun&)>& found) {
  const size_t least_size = Unit * std::max<size_t>(shortest - (Unit == 1 ? 0 : 1), 1);
  std::string text;
  for (size_t start = 0, end = 0; start < file.size(); start = ++end) {
    start = end = skip_to_room<Unit>(file, start, least_size);
    while (const size_t length = printable_length<Unit>(file.subspan(end))) end += length;
    if (end - start < least_size) continue;
    text = Unit == 1 ? as_text(file.subspan(start, end - start)) : "";
    for (size_t at = start; Unit > 1 && at < end; at += Unit) append_utf8(text, file[at]);
    if (end - start >= shortest * Unit &&
        !found({start, Unit == 1 ? std::nullopt : std::optional(TextForm{Unit}), text}))
      return false;
    if (Unit == 1 || start < Unit - 1 || end == file.size() || !is_printable(file[end])) continue;
    const size_t earlier_start = start - (Unit - 1);
    if (std::ranges::count(file.subspan(earlier_start, Unit - 1), 0) != Unit - 1) continue;
    append_utf8(text, file[end]);
    if (!found({earlier_start, TextForm{Unit, std::endian::big}, text})) return false;
  }
  return true;
}

}  // namespace

bool is_printable(char32_t point) {
  return point < ' ' ? point == '\t' || point == '\n' || point == '\r' : point < 0x7f || point >= 0xa0;
}

void scan_text_runs(Bytes file, size_t shortest, const std::function<bool(const TextRun&)>& found) {
  if (scan_runs<1>(file, shortest, found) && scan_runs<2>(file, shortest, found)) scan_runs<4>(file, shortest, found);
}

}  // namespace rea
