#pragma once

#include "native/load/load.h"

namespace rea {

// What lies under a Program of the built-in provider, for the emulator.
struct NativeView {
  const native::Image& image;
  native::DebugFiles debug_files;
};

NativeView native_view(const Program& program);

}  // namespace rea
