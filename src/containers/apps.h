#pragma once

// The Android apps in a container. Each is one program: the DEX files, manifests and resource tables of an APK, of the
// splits beside it, or of the modules of a bundle.

#include "containers/directory.h"

namespace rea::containers {

using ReadMember = std::function<Content(const MemberFacts&)>;

// Fills `apps`, and the `app` of each of their files. An app's `note` is the root of its base package.
// Only manifests are read.
void describe_apps(Listing& listing, const ReadMember& read);
// The bytes of that program.
Content pack_app(const Listing& listing, const MemberFacts& app, const ReadMember& read);

}  // namespace rea::containers
