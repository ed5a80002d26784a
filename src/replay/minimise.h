#pragma once

#include "replay/case.h"

namespace rea::replay {

// The simplest case that can be found from this one for which `still_differs` holds. It gives up when that does.
Case minimised(Case inputs, c::Type function, uint64_t word_size,
               const std::function<bool(const Case&)>& still_differs);

}  // namespace rea::replay
