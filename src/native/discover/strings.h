#pragma once

#include <span>
#include <vector>

#include "native/discover/ranges.h"
#include "native/load/image.h"

namespace rea::native {

// The text in the program's data, in address order. `occupied` is known to be something else, and `referenced`, in
// order, has what code and pointers refer to.
std::vector<StringFacts> find_strings(const Image& image, const RangeSet& occupied, std::span<const Address> referenced,
                                      unsigned jobs);
// Adds those of one stretch of bytes.
void find_strings(Address start, Bytes bytes, std::span<const Address> referenced, std::vector<StringFacts>& strings);

}  // namespace rea::native
