#include "dalvik/android/overview.h"

#include <set>

#include "dalvik/android/app.h"
#include "dalvik/android/declarations.h"

namespace rea::dalvik::android {
namespace {

// An APK, unpacked or not, or a module of a bundle.
struct Part {
  const MemberFacts* manifest;
  std::string root;  // what the names of its members start with
  bool is_module = false;
};

// The outermost ones, since an app may carry others.
std::vector<Part> parts_of(const Listing& listing) {
  constexpr std::string_view name = "AndroidManifest.xml", module_folder = "manifest/";
  std::map<ptrdiff_t, std::vector<Part>> by_depth;
  for (const MemberFacts& member : listing.members) {
    if (base_name(member.member) != name || !member.sha256 || member.link) continue;
    Part part{&member, member.member.substr(0, member.member.size() - name.size())};
    const bool is_at_root = part.root.empty() ? listing.whole.kind == "apk" : part.root.ends_with('!');
    // Source trees and libraries have theirs as text. Any other at the root of an archive is a damaged one.
    if (member.kind != "android-xml" && (member.kind == "text" || !is_at_root)) continue;
    part.is_module = part.root.ends_with('/' + std::string(module_folder));
    if (part.is_module) part.root.resize(part.root.size() - module_folder.size());
    by_depth[std::ranges::count(part.root, '!') * 2 + (part.root.empty() || is_at_root ? 0 : 1)].push_back(part);
  }
  return by_depth.empty() ? std::vector<Part>() : std::move(by_depth.begin()->second);
}

std::vector<AppMember> members_of(const Listing& listing, std::span<const Part> parts) {
  std::vector<AppMember> members;
  for (const MemberFacts& member : listing.members) {
    const auto part = std::ranges::find_if(parts, [&](const Part& one) { return member.member.starts_with(one.root); });
    if (part == parts.end()) continue;
    std::string_view path = std::string_view(member.member).substr(part->root.size());
    if (part->is_module && path.starts_with("root/")) path.remove_prefix(5);
    if (!path.contains('!')) members.push_back({path, &member});
  }
  return members;
}

class Files {
 public:
  explicit Files(const Artifact& artifact) : artifact_(artifact) {}

  Bytes add(const MemberFacts& member, FileRole role) {
    held_.push_back(artifact_.read(member));
    return files.emplace_back(AppFile{member.member, role, held_.back().bytes}).bytes;
  }

  std::vector<AppFile> files;

 private:
  const Artifact& artifact_;
  std::vector<Artifact::HeldBytes> held_;
};

// Whether they are a base and its splits, and not several apps or several builds of one.
bool add_manifests(std::span<const Part> parts, Files& files) {
  constexpr size_t most_splits = 1000;
  if (parts.empty() || parts.size() > most_splits) return false;
  std::set<std::string> packages, splits;
  for (const Part& part : parts) {
    const std::optional<PackageName> name = package_of(files.add(*part.manifest, FileRole::manifest));
    if (!name) continue;
    packages.insert(name->package);
    if (packages.size() > 1 || (!splits.insert(name->split).second && name->split.empty())) return false;
  }
  return true;
}

int exposure(const Component& component) { return component.exported == false ? 2 : component.permission ? 1 : 0; }

}  // namespace

AppOverview describe_app(const Artifact& artifact, Grounds& grounds) {
  const std::vector<Part> parts = parts_of(artifact.listing());
  Files files(artifact);
  if (!add_manifests(parts, files)) return {};
  const std::vector<AppMember> members = members_of(artifact.listing(), parts);
  for (const auto& [path, member] : members) {
    if ((path == "resources.arsc" || path == "resources.pb") && member->sha256) files.add(*member, FileRole::resources);
  }
  Declarations declared(files.files);
  for (std::string& gap : declared.gaps) grounds.coverage.add_gap(std::move(gap));
  if (!declared.manifest) return {};

  Manifest& manifest = *declared.manifest;
  std::ranges::stable_sort(manifest.components, {}, exposure);
  AppOverview overview{.android = std::move(manifest.app),
                       .manifest = std::move(declared.manifest_name),
                       .components = std::move(manifest.components),
                       .permissions = std::move(manifest.permissions)};
  if (!declared.splits.empty()) overview.splits = std::move(declared.splits);
  if (!manifest.declared_permissions.empty()) overview.declared_permissions = std::move(manifest.declared_permissions);
  grounds.rest_on(Confidence::derived);
  if (overview.android->split) grounds.coverage.add_gap("this is a split, and its base is not here");
  if (std::vector<Framework> frameworks = find_frameworks(artifact, members); !frameworks.empty()) {
    overview.frameworks = std::move(frameworks);
    grounds.rest_on(Confidence::inferred);
    grounds.limitations.emplace_back("frameworks are inferred from the names of files");
  }
  return overview;
}

std::optional<std::string> main_activity(const AppOverview& overview) {
  if (!overview.components) return std::nullopt;
  const auto launches = [](const std::string& filter) { return filter.contains("android.intent.category.LAUNCHER"); };
  for (const Component& component : *overview.components) {
    if (component.intent_filters && std::ranges::any_of(*component.intent_filters, launches)) return component.name;
  }
  return std::nullopt;
}

}  // namespace rea::dalvik::android
