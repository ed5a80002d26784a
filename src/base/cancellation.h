#pragma once

#include <stop_token>

#include "base/error.h"

namespace rea {

inline void throw_if_cancelled(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorCode::cancelled, "the call was cancelled");
}

}  // namespace rea
