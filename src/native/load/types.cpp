#include <algorithm>
#include <tuple>

#include "base/lists.h"
#include "native/load/debug/debug_info.h"

namespace rea::native {

Observed<std::vector<TypeFacts>> read_types(const Image& image, DebugFiles debug_files) {
  if (!image.reader) return std::nullopt;
  Gaps gaps;
  const DebugInfo debug = find_debug_info(image, debug_files, gaps);
  std::vector<TypeFacts> types;
  for (const auto& source : debug.sources) attempt(gaps, [&] { source->add_types(types); });
  // Line tables alone say nothing of which types there are, and a part of the list must not pass for the whole.
  if (types.empty() || !gaps.empty()) return std::nullopt;

  // Each source file repeats the types of its headers.
  const auto identity = [](const TypeFacts& type) { return std::tie(type.name, type.kind, type.size); };
  sort_unique(types, identity);
  return types;
}

}  // namespace rea::native
