#pragma once

#include <bit>

#include "native/lift/lifter.h"

namespace rea::native::mips_lifting {

const Lifter& lifter(std::endian order);

}  // namespace rea::native::mips_lifting
