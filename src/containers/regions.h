#pragma once

// Divides bytes of no one format, such as a firmware image, into regions.

#include "containers/directory.h"

namespace rea::containers {

struct Stretch {
  uint64_t offset;
  uint64_t size;
};

// What passes the checks of a signature, from `start` on: in order, and none inside another.
// The directory gets a problem if the scan had to stop.
std::vector<Stretch> find_formats(Bytes bytes, uint64_t start, Budget& budget, Directory& directory);

// Named by its offset: @0x40000.
Entry region_entry(const Content& content, Stretch stretch);

// A `Reader` that accounts for every byte. What is of no known format is `padding`, `high-entropy` or `data`.
void read_regions(const Content& content, Surroundings& surroundings, Directory& directory);

}  // namespace rea::containers
