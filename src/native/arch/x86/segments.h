#pragma once

// Real-mode code holds offsets, and an address is 16 times a segment more. Which segment is for the code to know.

#include <optional>
#include <vector>

#include "native/load/image.h"

namespace rea::native {

inline constexpr uint64_t paragraph = 16;
inline constexpr uint64_t segment_size = 0x10000;

struct Segments {
  std::vector<Address> starts;  // in order, and not empty
  std::vector<Address> fixups;  // the words that the loader sets to a segment, in order

  // The segment that code at this address runs in.
  Address holding(Address code) const;
  // Where a near jump or call leads. Its offset wraps within the segment.
  Address near_target(Address from, int64_t distance) const;
  std::optional<Address> fixup_in(AddressRange range) const;
};

// A number may as well be an offset, so it is taken for one only if a string or a function starts there.
bool starts_text_or_function(const Image& image, Address address);
// In the data segment, which is Image::got, or else in the given code segment.
std::optional<Address> near_pointer_target(const Image& image, Address code_segment, uint16_t offset);

}  // namespace rea::native
