#include "containers/apps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "dalvik/android/app.h"
#include "domain/bytecode_files.h"

namespace rea::containers {
namespace {

using dalvik::FileRole;

// Each has that many addresses.
constexpr uint64_t largest_file = first_app_address.value - 1;

// An APK, a module of a bundle, or a folder or a JAR with the same files.
struct Package {
  std::string_view root;
  std::vector<MemberFacts*> files;
  std::optional<dalvik::android::PackageName> name;
};

// 1 for classes.dex, 2 for classes2.dex.
std::optional<uint64_t> dex_number(std::string_view member) {
  constexpr std::string_view start = "classes", end = ".dex";
  const std::string_view name = base_name(member);
  if (!name.starts_with(start) || !name.ends_with(end)) return std::nullopt;
  const std::string_view digits = name.substr(start.size(), name.size() - start.size() - end.size());
  return digits.empty() ? 1 : parse_unsigned(digits, 10);
}

std::optional<FileRole> role_of(const MemberFacts& row) {
  const std::string_view name = base_name(row.member);
  if (row.link) return std::nullopt;
  if (dex_number(name)) return FileRole::dex;
  // In a source tree or an AAR it is text.
  if (name == "AndroidManifest.xml" && row.kind != "text") return FileRole::manifest;
  return name == "resources.arsc" || name == "resources.pb" ? std::optional(FileRole::resources) : std::nullopt;
}

std::optional<std::string> problem_of(const MemberFacts& row) {
  if (!row.sha256) return row.problem.value_or("it is no regular file");
  if (row.size.value_or(0) > largest_file) return "it passes the limit of 256 MiB for one file";
  if (role_of(row) == FileRole::dex && row.kind != "dex") return "it is no DEX file, and may be encrypted";
  return std::nullopt;
}

std::vector<Package> packages_in(Listing& listing, const ReadMember& read) {
  std::map<std::string_view, Package> by_root;
  for (MemberFacts& row : listing.members) {
    if (!role_of(row)) continue;
    Package& package = by_root[package_root(row.member)];
    package.root = package_root(row.member);
    package.files.push_back(&row);
    if (role_of(row) == FileRole::manifest && !problem_of(row))
      package.name = dalvik::android::package_of(read(row).bytes);
  }
  std::vector<Package> packages;
  for (auto& [root, package] : by_root) {
    if (package.name || std::ranges::count(package.files, "dex", &Member::kind) != 0)
      packages.push_back(std::move(package));
  }
  return packages;
}

// Its splits lie in the same folder, and are of the same package.
std::pair<std::string_view, std::string> family_of(const Package& package) {
  return {folder_of(package.root.substr(0, package.root.size() - 1)), package.name->package};
}

// In the order in which classes are looked for.
std::vector<const MemberFacts*> in_load_order(std::vector<const MemberFacts*> files, const MemberFacts& app) {
  std::ranges::sort(files, {}, [&](const MemberFacts* row) {
    const std::string_view root = package_root(row->member);
    return std::tuple(role_of(*row), root != *app.note, root, dex_number(row->member), std::string_view(row->member));
  });
  return files;
}

}  // namespace

void describe_apps(Listing& listing, const ReadMember& read) {
  std::vector<Package> packages = packages_in(listing, read);
  const auto is_base = [](const Package& package) { return !package.name || package.name->split.empty(); };
  std::ranges::stable_partition(packages, is_base);
  std::multimap<std::pair<std::string_view, std::string>, std::string> bases;
  std::map<std::string, std::vector<const MemberFacts*>> files;
  for (const Package& package : packages) {
    // Beside two versions of its base, a split is part of neither.
    const bool joins = !is_base(package) && bases.count(family_of(package)) == 1;
    const std::string name =
        joins ? bases.find(family_of(package))->second : fmt::format("{}{}", app_member, listing.apps.size());
    if (!joins)
      listing.apps.push_back({{.member = name, .kind = "dex", .note = std::string(package.root)}, MemberRole::program});
    if (package.name && is_base(package)) bases.emplace(family_of(package), name);
    for (MemberFacts* row : package.files) row->app = name;
    files[name].insert(files[name].end(), package.files.begin(), package.files.end());
  }
  for (MemberFacts& app : listing.apps) {
    Sha256 digest;
    for (const MemberFacts* row : in_load_order(std::move(files[app.member]), app))
      digest.add(as_bytes(fmt::format("{}\t{}\n", row->member, problem_of(*row).value_or(row->sha256.value_or("")))));
    app.sha256 = digest.finish();
  }
}

Content pack_app(const Listing& listing, const MemberFacts& app, const ReadMember& read) {
  std::vector<const MemberFacts*> files;
  for (const MemberFacts& row : listing.members) {
    if (row.app == app.member) files.push_back(&row);
  }
  Buffer pack;
  pack.append(as_bytes(dalvik::pack_magic));
  for (const MemberFacts* row : in_load_order(std::move(files), app)) {
    const std::optional<std::string> problem = problem_of(*row);
    const Content content = problem ? Content::of(*problem) : read(*row);
    const FileRole role = problem ? FileRole::unread : *role_of(*row);
    pack.append(as_bytes(dalvik::packed_header(row->member, role, content.bytes.size())));
    pack.append(content.bytes);
  }
  return pack.finish();
}

}  // namespace rea::containers
