#pragma once

#include "native/arch/decoder.h"

namespace rea::native {

// RV32 or RV64, with compressed instructions.
const Decoder& riscv_decoder(size_t register_size);

}  // namespace rea::native
