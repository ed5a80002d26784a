#pragma once

#include "replay/case.h"

namespace rea::replay {

// The simplest case that can be found from this one for which `still_differs` holds. It gives up when that does.
Case minimised(Case inputs, c::Type function, Words words, const std::function<bool(const Case&)>& still_differs);

}  // namespace rea::replay
