#pragma once

#include <functional>
#include <optional>

#include "base/text_forms.h"

namespace rea {

bool is_printable(char32_t point);

// Printable characters anywhere in a file. Narrow ones are UTF-8, and wide ones are of Latin-1.
struct TextRun {
  uint64_t offset;
  std::optional<TextForm> wide_form;
  std::string_view text;
};

// Calls `found` for each run of at least `shortest` characters, until it returns false. Wide text reads the same in
// either order, but for its last letter. Only where that adds one is a run given again, as big-endian.
void scan_text_runs(Bytes file, size_t shortest, const std::function<bool(const TextRun&)>& found);

}  // namespace rea
