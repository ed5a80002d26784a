#include "providers/builtin/probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/enum_names.h"
#include "base/error.h"
#include "base/text.h"
#include "native/load/identify.h"
#include "native/load/load.h"

namespace rea {

Bytes member_bytes(Bytes file, std::span<const std::string> members) {
  for (const std::string& name : members) {
    const std::vector<native::Slice> slices = native::identify(file).slices;
    auto slice = std::ranges::find(slices, name, &native::Slice::name);
    if (const auto wanted = native::architecture_named(name);
        slice == slices.end() && wanted != native::Architecture::other) {
      slice = std::ranges::find(slices, wanted,
                                [](const native::Slice& row) { return native::architecture_named(row.name); });
    }
    if (slice == slices.end()) {
      std::vector<std::string> names(slices.size());
      std::ranges::transform(slices, names.begin(), &native::Slice::name);
      throw Error(ErrorCode::target_unavailable, fmt::format("the file has no member {}", in_quotes(name)),
                  names.empty() ? "It is no container: name the file alone." : "Name one of: " + joined(names, ", "));
    }
    file = slice->bytes;
  }
  return file;
}

Probe probe(Bytes file, std::span<const std::string> members, const LoadOptions& load) {
  const Bytes bytes = member_bytes(file, members);
  Probe found{.size = bytes.size()};
  if (!members.empty()) found.member_sha256 = sha256(bytes);
  native::Identity identity = native::identify(bytes, load);
  found.format = identity.format;
  found.debug_paths = std::move(identity.debug_paths);
  if (!identity.architecture.empty()) found.architecture = identity.architecture;
  if (!identity.slices.empty()) found.members.emplace();
  for (const native::Slice& slice : identity.slices) {
    found.members->push_back({slice.name, slice.bytes.size(), sha256(slice.bytes)});
  }
  return found;
}

}  // namespace rea
