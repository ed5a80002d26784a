#pragma once

#include <functional>
#include <string>

#include "native/decompile/c/file/data_plan.h"

namespace rea::native::c {

// A blob as a packed struct of characters and pointers.
struct BlobText {
  std::string members;
  std::string initializer;  // empty if it is all zeros
};

// `whole` is laid out. Of it, `filled` has the target's bytes, and the rest is zero.
BlobText blob_text(const Image& image, AddressRange whole, AddressRange filled, const std::map<Address, Pointee>& slots,
                   const std::function<std::string(const Pointee&)>& spell);

}  // namespace rea::native::c
