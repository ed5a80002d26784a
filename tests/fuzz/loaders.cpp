#include "base/error.h"
#include "driver.h"
#include "native/load/load.h"
#include "providers/builtin/programs.h"

// All that is read of ELF, PE, Mach-O and firmware files before any code. Without the analysis, it is far quicker.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  const Bytes file(data, size);
  std::unique_ptr<Program> program;
  try {
    program = open_native({.file = file});
  } catch (const Error&) {
    return 0;
  }
  fuzz::read_headers(*program);
  const native::Image image = native::load_image(file, {});
  native::read_names(image, {});
  native::read_code_tables(image, {});
  return 0;
}
