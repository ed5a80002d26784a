#pragma once

#include <bit>

#include "native/arch/decoder.h"

namespace rea::native {

// MIPS32 up to Release 5, in the o32 convention.
const Decoder& mips_decoder(std::endian order);

}  // namespace rea::native
