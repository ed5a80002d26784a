#pragma once

#include "native/arch/decoder.h"

namespace rea::native {

// ARMv4 to ARMv7, little-endian.
const Decoder& arm_decoder();
const Decoder& thumb_decoder();

// Whether code of an unknown kind reads as ARM rather than as Thumb.
bool looks_like_arm(const Image& image, Address address);

}  // namespace rea::native
