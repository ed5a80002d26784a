#pragma once

#include <span>

#include "native/load/elf/file.h"

namespace rea::native::elf {

inline constexpr uint64_t stub_size = 16;
// Thumb code enters an ARM stub at its start, and ARM code this far in.
inline constexpr uint64_t thumb_prefix_size = 4;

// Writes the code at `at` that jumps through `slot`, for the machine of an object file.
void write_stub(const File& file, std::span<uint8_t> bytes, Address at, Address slot);

}  // namespace rea::native::elf
