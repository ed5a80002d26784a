#include "workspace/bundle.h"

#include "driver.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  fuzz::may_refuse([&] { Bundle::read(fuzz::as_file({data, size})); });
  return 0;
}
