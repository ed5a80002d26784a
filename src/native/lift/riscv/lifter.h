#pragma once

#include "native/lift/lifter.h"

namespace rea::native::riscv_lifting {

// `word` is 32 or 64.
const Lifter& lifter(ir::Width word);

}  // namespace rea::native::riscv_lifting
