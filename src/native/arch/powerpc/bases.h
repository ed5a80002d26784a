#pragma once

// PowerPC code reaches its data from registers that are set far away. Each object file of position-independent code
// points r30 into its own part of .got2, and has its own stubs, which count on that. Embedded code keeps r13 and r2
// for small data. One pass over the code finds all of these, before any function is known.

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <set>

#include "native/load/image.h"

namespace rea::native::powerpc {

struct Bases {
  // By the instruction's address: what it leaves in its register on the way from the program counter to an address.
  boost::unordered_flat_map<uint64_t, uint32_t> anchors;
  // By the address of a stub's first instruction: the r30 that its callers have.
  boost::unordered_flat_map<uint64_t, uint32_t> stub_bases;
  // By the address of a jump to a routine that restores registers and returns: the frame that it takes down.
  boost::unordered_flat_map<uint64_t, int32_t> released_frames;
  std::set<uint32_t> r30;
  std::optional<uint32_t> r2, r13;
  std::optional<Address> got;
};

Bases find_bases(const Image& image);

// The length of the linker's stub that starts the bytes, which loads r11 and jumps to it. Zero if none does.
size_t stub_length(Bytes bytes);

}  // namespace rea::native::powerpc
