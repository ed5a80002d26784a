#pragma once

#include "dalvik/android/manifest.h"
#include "dalvik/pack.h"

namespace rea::dalvik::android {

// The manifests and resource tables of a base and its splits, taken together. A gap starts with its file's name.
struct Declarations {
  Declarations() = default;
  explicit Declarations(std::span<const AppFile> files);

  ResourceTable resources;
  std::optional<Manifest> manifest;  // the base's, with the components and permissions of the splits added
  std::string manifest_name;
  std::vector<std::string> splits;
  Gaps gaps;
};

}  // namespace rea::dalvik::android
