#include "dotnet/bundle.h"
#include "dotnet/metadata/assembly.h"
#include "driver.h"
#include "providers/builtin/programs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  rea::dotnet::Gaps gaps;
  std::vector<rea::dotnet::BundledFile> files;
  rea::dotnet::attempt(gaps, [&] { rea::dotnet::read_bundle({data, size}, files); });
  if (rea::dotnet::is_assembly({data, size})) rea::fuzz::exercise(rea::open_dotnet, {data, size});
  return 0;
}
