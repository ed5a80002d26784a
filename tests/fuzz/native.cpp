#include "driver.h"
#include "providers/builtin/programs.h"

// Discovery, the lifters and the decompiler. The first byte chooses the processor, and the rest is raw code.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  static constexpr std::array processors{"x86_64", "x86",    "aarch64", "arm",     "thumb",
                                         "mips",   "mipsel", "riscv64", "riscv32", "ppc"};
  constexpr Address base{0x10000};
  if (size < 2) return 0;
  const LoadOptions load{.architecture = processors[data[0] % processors.size()], .base = base, .entry_points = {base}};
  fuzz::exercise(open_native, {data + 1, size - 1}, load);
  return 0;
}
