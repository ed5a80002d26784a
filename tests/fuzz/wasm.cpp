#include "driver.h"
#include "providers/builtin/programs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rea::fuzz::exercise(rea::open_wasm, {data, size});
  return 0;
}
