// What a package.json, or the manifest.json of a browser extension, says of an application.

#include <fmt/core.h>

#include "base/text.h"
#include "javascript/resolution.h"

namespace rea::javascript {
namespace {

// Each role, and the places in a manifest of version 2 or 3 that name its files.
constexpr auto extension_entries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"background", "background.service_worker background.scripts background.page app.background.scripts"},
    {"content_script", "content_scripts.js"},
    {"popup", "action.default_popup browser_action.default_popup page_action.default_popup"},
    {"options", "options_page options_ui.page"},
    {"devtools", "devtools_page"},
    {"side_panel", "side_panel.default_path sidebar_action.default_panel"},
    {"override", "chrome_url_overrides.*"},
    {"sandbox", "sandbox.pages"},
});

// A list stands for each of its items, and `*` for each member.
void add_strings(const Json& json, std::string_view place, std::vector<std::string>& strings) {
  const std::string_view key = place.substr(0, place.find('.'));
  if (json.is_array()) {
    for (const Json& item : json.get_array()) add_strings(item, place, strings);
  } else if (json.is_object()) {
    for (const auto& entry : json.get_object()) {
      if (key == "*" || (!key.empty() && key == std::string_view(entry.key())))
        add_strings(entry.value(), place.substr(std::min(key.size() + 1, place.size())), strings);
    }
  } else if (json.is_string() && place.empty()) {
    strings.emplace_back(text_of(json));
  }
}

// Without repeats.
std::vector<std::string> strings_at(const Json& json, std::string_view places) {
  std::vector<std::string> strings;
  for (const std::string_view place : split(places, ' ')) add_strings(json, place, strings);
  std::set<std::string> seen;
  std::erase_if(strings, [&](const std::string& string) { return !seen.insert(string).second; });
  return strings;
}

DeclaredEntry entry(std::string_view role, const SourceFile& manifest, std::string_view path, const SourceFile* file) {
  return {std::string(role), manifest.name, std::string(path),
          file != nullptr ? std::optional(file->name) : std::nullopt};
}

bool is_electrons(std::string_view folder) {
  return folder.ends_with("/app.asar") || lowercase(folder).ends_with("/resources/app");
}

}  // namespace

void Resolver::read_package(const SourceFile& manifest, std::vector<DeclaredEntry>& entries) {
  const Json& json = document(manifest).value;
  const std::string folder = folder_of(manifest);
  if (const std::string_view main = text_of(member(json, "main")); !main.empty()) {
    entries.push_back(entry("main", manifest, main, at_path(folder, main)));
  } else if (const SourceFile* exported = mapped(folder, member(json, "exports"), ".", true)) {
    entries.push_back(entry("main", manifest, "exports", exported));
  } else if (const SourceFile* index = file(joined_path(folder, "index.js"))) {
    entries.push_back(entry("main", manifest, "index.js", index));
  }
  for (const std::string& path : strings_at(json, "bin bin.*"))
    entries.push_back(entry("bin", manifest, path, at_path(folder, path)));
}

void Resolver::read_extension(const SourceFile& manifest, std::vector<DeclaredEntry>& entries) {
  for (const auto& [role, places] : extension_entries) {
    for (const std::string& path : strings_at(document(manifest).value, places)) {
      if (!path.empty()) entries.push_back(entry(role, manifest, path, resource(manifest, path)));
    }
  }
}

JsonObject Resolver::summary_of(const SourceFile& manifest) {
  const Json& json = document(manifest).value;
  const Json& messages =
      json_at(folder_of(manifest), fmt::format("_locales/{}/messages.json", text_of(member(json, "default_locale"))));
  JsonObject summary{{"file", manifest.name}};
  for (const std::string_view key : {"name", "productName", "version"}) {
    std::string_view text = text_of(member(json, key));
    if (text.starts_with("__MSG_") && text.ends_with("__")) {
      const Json& message = member(member(messages, text.substr(6, text.size() - 8)), "message");
      if (message.is_string()) text = text_of(message);
    }
    if (!text.empty()) summary[key] = text;
  }
  if (const Json& version = member(json, "manifest_version"); version.is_int64()) summary["manifest_version"] = version;
  for (const auto& [key, places] : std::to_array<std::pair<std::string_view, std::string_view>>({
           {"electron", "devDependencies.electron dependencies.electron"},
           {"permissions", "permissions"},
           {"host_permissions", "host_permissions"},
           {"optional_permissions", "optional_permissions optional_host_permissions"},
           {"content_script_matches", "content_scripts.matches"},
           {"externally_connectable", "externally_connectable.matches externally_connectable.ids"},
           {"content_security_policy", "content_security_policy content_security_policy.extension_pages"},
       })) {
    if (const auto strings = strings_at(json, places); !strings.empty())
      summary[key] = JsonArray(strings.begin(), strings.end());
  }
  return summary;
}

void Resolver::read_manifests(ApplicationFacts& application, std::vector<std::string>& gaps) {
  // The first speaks for the application: the one that Electron would start, or else the outermost.
  std::map<std::tuple<bool, size_t, std::string>, const SourceFile*> manifests;
  for (const SourceFile& file : sources_.files()) {
    const std::string path = path_of(file);
    if (file.role != FileRole::json || !(path.ends_with("/package.json") || path.ends_with("/manifest.json"))) continue;
    if (const std::string& problem = document(file).problem; !problem.empty()) {
      gaps.push_back(fmt::format("{} is not read: {}", file.name, problem));
    } else if (!path.contains("/node_modules/")) {
      manifests[{!is_electrons(folder_of(file)), std::ranges::count(path, '/'), path}] = &file;
    }
  }
  std::set<std::string> packages;
  const auto is_in_package = [&](std::string folder) {
    while (!packages.contains(folder) && folder != "/") folder = joined_path(folder, "..");
    return packages.contains(folder);
  };
  for (const SourceFile* file : manifests | std::views::values) {
    const std::string folder = folder_of(*file);
    if (!member(document(*file).value, "manifest_version").is_null()) {
      read_extension(*file, application.entries);
    } else if (file->name.ends_with("package.json") && !is_in_package(folder)) {
      read_package(*file, application.entries);
    } else {
      continue;
    }
    packages.insert(folder);
    if (application.manifest.empty()) application.manifest = summary_of(*file);
  }
}

}  // namespace rea::javascript
