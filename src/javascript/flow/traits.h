#pragma once

// What a function's text says about whether its calls are worth keeping apart.

#include "javascript/script.h"

namespace rea::javascript {

struct Traits {
  Traits() = default;
  // `function` may be a loop.
  Traits(const Script& script, const Node& function);

  bool is_small = false;
  bool uses_this = false;
  bool takes_any_number = false;
  bool copies_exports = false;  // or looks as if it could
  // A bit for each parameter: whose value goes on somewhere, and of which a property does.
  uint16_t carried = 0, opened = 0;
};

}  // namespace rea::javascript
