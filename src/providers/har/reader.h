#pragma once

#include <functional>

#include "base/bytes.h"
#include "base/json.h"
#include "domain/coverage.h"

namespace rea::har {

struct Archive {
  Json creator;
  uint64_t entry_count = 0;  // with those that could not be read
  Coverage coverage;
};

// One entry is in memory at a time. With `only`, no other is parsed.
Archive read_archive(Bytes file, std::optional<uint64_t> only,
                     const std::function<void(uint64_t number, Json& entry)>& visit);

// Puts the bytes in the place of bodies and WebSocket messages that are in base 64.
void decode_content(Json& entry);

}  // namespace rea::har
