#include "base/error.h"
#include "containers/documents/documents.h"
#include "containers/tree.h"
#include "driver.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  const Bytes file(data, size);
  try {
    containers::Tree tree(FileVersion::of(fuzz::as_file(file)), std::nullopt);
    // From memory, where a read past the end is seen.
    containers::read_document(tree.describe("").kind, [&] { return containers::Content{file}; });
    tree.list("", 1, [](std::string_view) {});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal_error) throw;
  }
  return 0;
}
