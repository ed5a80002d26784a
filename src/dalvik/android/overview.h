#pragma once

// The part of a container's overview that is about the Android app in it.

#include "dalvik/android/frameworks.h"
#include "dalvik/android/manifest.h"

namespace rea::dalvik::android {

// All are left out unless the container is one app, or holds one.
struct AppOverview {
  std::optional<AppFacts> android;
  std::optional<std::string> manifest;  // the member
  std::optional<std::vector<std::string>> splits;
  std::optional<std::vector<Framework>> frameworks;
  std::optional<std::vector<Component>> components;  // those that other apps can reach come first
  std::optional<std::vector<std::string>> permissions;
  std::optional<std::vector<DeclaredPermission>> declared_permissions;
};
BOOST_DESCRIBE_STRUCT(AppOverview, (),
                      (android, manifest, splits, frameworks, components, permissions, declared_permissions))

AppOverview describe_app(const Artifact& artifact, Grounds& grounds);

// The class that the launcher starts.
std::optional<std::string> main_activity(const AppOverview& overview);

}  // namespace rea::dalvik::android
