#pragma once

#include <span>

#include "base/json.h"

namespace rea {

// The elements, or none if `list` is no array.
inline std::span<const Json> rows_of(const Json& list) {
  return list.is_array() ? std::span(list.get_array()) : std::span<const Json>();
}

}  // namespace rea
