#pragma once

#include "native/arch/decoder.h"

namespace rea::native {

// It takes every address for an offset: `real_mode_decoder` adds the segments.
const Decoder& x86_16_decoder();
const Decoder& x86_decoder();
const Decoder& x86_64_decoder();
const Decoder& windows_x86_64_decoder();

}  // namespace rea::native
