#include "dalvik/android/declarations.h"

#include <set>

#include "dalvik/android/app.h"

namespace rea::dalvik::android {
namespace {

void append(auto& whole, auto& part) { std::ranges::move(part, std::back_inserter(whole)); }

}  // namespace

Declarations::Declarations(std::span<const AppFile> files) {
  const auto read = [&](const AppFile& file, const auto& reader) {
    Gaps own;
    reader(own);
    for (const std::string& gap : own) native::add_gap(gaps, std::string(file.name) + ": " + gap);
  };
  std::vector<AppFile> manifests;
  for (const AppFile& file : files) {
    if (file.role == FileRole::resources) read(file, [&](Gaps& own) { resources.add(file.bytes, own); });
    if (file.role == FileRole::manifest) manifests.push_back(file);
  }
  if (manifests.size() > 1) {
    std::ranges::stable_partition(manifests, [](const AppFile& file) {
      const std::optional<PackageName> name = package_of(file.bytes);
      return name && name->split.empty();
    });
  }
  for (const AppFile& file : manifests) {
    std::optional<Manifest> next;
    read(file, [&](Gaps& own) { next = read_manifest(file.bytes, resources, own, manifest ? &*manifest : nullptr); });
    if (next && !manifest) {
      manifest = std::move(next);
      manifest_name = file.name;
    } else if (next && next->app.split && std::ranges::count(splits, *next->app.split) == 0) {
      splits.push_back(*next->app.split);
      append(manifest->components, next->components);
      append(manifest->permissions, next->permissions);
      append(manifest->declared_permissions, next->declared_permissions);
    }
  }
  std::set<std::string> seen;
  if (manifest)
    std::erase_if(manifest->permissions, [&](const std::string& name) { return !seen.insert(name).second; });
}

}  // namespace rea::dalvik::android
