#pragma once

// A single-file .NET application: a native host with files appended, and a manifest that the host points to.

#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace rea::dotnet {

struct BundledFile {
  std::string_view path;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t packed_size = 0;  // as a raw DEFLATE stream; zero if it is stored
};

// Nothing is added for a file that is no bundle. At damage it throws, and what it added until then is kept.
void read_bundle(Bytes host, std::vector<BundledFile>& files);

}  // namespace rea::dotnet
