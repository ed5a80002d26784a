#include "containers/documents/documents.h"
#include "containers/tree.h"
#include "driver.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  const Bytes file(data, size);
  fuzz::may_refuse([&] {
    containers::Tree tree(FileVersion::of(fuzz::as_file(file)), std::nullopt);
    // From memory, where a read past the end is seen.
    containers::read_document(tree.describe("").kind, [&] { return containers::Content{file}; });
    tree.list("", 1, [](std::string_view) {});
  });
  return 0;
}
