#pragma once

#include <memory>

#include "native/arch/decoder.h"
#include "native/arch/x86/segments.h"

namespace rea::native {

// Its instructions have whole addresses, and give `target` two more meanings: for a near indirect jump it is the code
// segment, and for an instruction that passes no control it is what the immediate seems to point to, or else zero.
// The image's bytes must outlive it.
std::shared_ptr<const Decoder> real_mode_decoder(const Image& image, Segments segments);

// Of a real-mode image that is loaded.
const Segments& segments_of(const Image& image);

// The function of DOS that an `int 0x21` at this address asks for, if the instructions just before it say.
std::optional<uint8_t> dos_function_called_at(const Image& image, Address interrupt);

}  // namespace rea::native
