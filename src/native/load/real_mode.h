#pragma once

// Real-mode programs, with or without a header: where their data is, and the decoder that follows from that.

#include <memory>

#include "native/arch/x86/segments.h"
#include "native/load/format_reader.h"

namespace rea::native {

inline constexpr Address com_start{0x100};

// Whether the bytes, loaded as a COM program, soon ask DOS for something.
bool looks_like_com(Bytes file);

// Sets Image::got to the data segment, which becomes a section where no code follows it.
std::shared_ptr<const Decoder> complete_real_mode(Image& image, Segments segments);
// For code with no header, whose segments all start out the same. At `com_start` it is a COM program.
std::shared_ptr<const Decoder> complete_bare_real_mode(Image& image);

// How addresses are made, for Overview::synthetic_layout.
std::string describe_segments(const Image& image);

}  // namespace rea::native
