#pragma once

#include <string_view>

#include "native/lift/arm/context.h"

namespace rea::native::arm_lifting {

// For an instruction with no semantics, given its disassembly with no condition.
void lift_intrinsic(const Context& context, std::string_view text, ir::RegisterFile registers);

}  // namespace rea::native::arm_lifting
