#include "driver.h"
#include "providers/builtin/programs.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rea::fuzz::exercise(rea::open_javascript, {data, size});
  return 0;
}
