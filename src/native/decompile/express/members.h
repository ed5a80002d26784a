#pragma once

#include <optional>
#include <vector>

#include "native/decompile/c/type.h"

namespace rea::native::decompile {

// A field, or else element `constant + index * factor`.
struct PathStep {
  const c::Member* member = nullptr;
  c::Type type = nullptr;  // of what it gives
  int64_t constant = 0;
  uint64_t factor = 0;
};

// The first step is always an element, of the array of `object` that the pointer leads into.
struct Path {
  std::vector<PathStep> steps;
  c::Type type = nullptr;
};

// How to reach a scalar of `size` bytes at `offset + index * scale` from an object; a scale of zero means no index.
// With a size of zero, the outermost thing that begins there will do.
std::optional<Path> find_path(c::Type object, int64_t offset, uint64_t scale, uint64_t size);

}  // namespace rea::native::decompile
