#pragma once

#include "native/arch/x86/segments.h"

namespace rea::native {

// What the first instructions of a real-mode program show.
struct StartUp {
  std::optional<Address> data_segment;  // the first of the program's own segments that it puts in DS
  bool calls_dos = false;               // with only ordinary instructions on the way
};

StartUp follow_start_up(const Image& image, const Segments& segments, Address entry);

}  // namespace rea::native
