#pragma once

#include <memory>

#include "native/arch/decoder.h"
#include "native/arch/powerpc/bases.h"

namespace rea::native::powerpc {

// For 32-bit big-endian code in the System V and embedded conventions.
std::shared_ptr<const Decoder> decoder(Bases bases);

std::string text(Bytes bytes, Address address);

}  // namespace rea::native::powerpc
