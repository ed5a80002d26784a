#pragma once

#include <memory>

#include "javascript/sources.h"

namespace rea::javascript {

class SourceMap {
 public:
  struct Source {
    std::string name;
    std::optional<std::string> content;
    bool is_ignored = false;  // the map calls it third-party code
  };
  // From `offset` in the script until the next.
  struct Segment {
    static constexpr uint32_t none = UINT32_MAX;
    uint32_t offset, source, line, column, name;  // lines and columns from zero
  };

  // The map that the script names, or that lies beside it. Null if there is none, or if it is of no use.
  // What is wrong with it is added to `gaps`.
  static std::unique_ptr<SourceMap> of(const Sources& sources, const SourceFile& script,
                                       std::vector<std::string>& gaps);

  std::vector<Source> sources;
  std::vector<std::string> names;
  std::vector<Segment> segments;  // in order of offset

  // Null where the script has no source.
  const Segment* segment_at(uint32_t offset) const;
  // What the identifier that starts there was called.
  std::optional<std::string> name_at(uint32_t offset) const;
};

}  // namespace rea::javascript
