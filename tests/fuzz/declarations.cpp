#include "native/decompile/known/parse/declarations.h"

#include "driver.h"

// C, as an analyst declares it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  const std::string_view text = as_text({data, size});
  const size_t last_line = text.rfind('\n') + 1;
  native::Declarations scope(native::Platform{});
  fuzz::may_refuse([&] { scope.declare(text.substr(0, last_line)); });
  fuzz::may_refuse([&] { scope.declared(text.substr(last_line)); });
  return 0;
}
