#include "workspace/bundle.h"

#include "base/error.h"
#include "driver.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  try {
    Bundle::read(fuzz::as_file({data, size}));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal_error) throw;
  }
  return 0;
}
