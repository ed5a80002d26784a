#pragma once

#include "native/lift/lifter.h"

namespace rea::native::arm_lifting {

// For both instruction sets: LiftState::is_thumb chooses.
const Lifter& lifter();

}  // namespace rea::native::arm_lifting
