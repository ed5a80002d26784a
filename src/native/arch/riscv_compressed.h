#pragma once

#include <cstdint>

namespace rea::native {

// The instruction of 32 bits that one of the C extension stands for. Zero if it is reserved.
uint32_t riscv_expanded(uint16_t half, bool is_64_bit);

}  // namespace rea::native
