#include "javascript/resolution.h"

#include <boost/json/parse.hpp>

#include "base/text.h"
#include "domain/members.h"

namespace rea::javascript {
namespace {

constexpr auto node_endings = std::to_array<std::string_view>({".js", ".json", ".node"});
constexpr auto typescript_endings = std::to_array<std::string_view>({".ts", ".tsx", ".mts", ".cts"});
constexpr auto bundler_endings = std::to_array<std::string_view>({".mjs", ".cjs", ".jsx"});

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

// Itself first, and the root last.
std::vector<std::string> folders_above(std::string folder) {
  std::vector<std::string> folders{std::move(folder)};
  while (folders.back() != "/") folders.push_back(parent_of(folders.back()));
  return folders;
}

std::string reversed(std::string_view text) { return {text.rbegin(), text.rend()}; }

bool is_relative(std::string_view path) {
  return path == "." || path == ".." || path.starts_with("./") || path.starts_with("../");
}

std::string_view scheme_of(std::string_view url) {
  const size_t end = url.find_first_of(":/?#.");
  return end != std::string_view::npos && url[end] == ':' ? url.substr(0, end) : std::string_view();
}

std::string path_in_url(std::string_view url) { return decoded_name(url.substr(0, url.find_first_of("?#"))); }

// A target of `exports` or `imports`. It is empty where the package withholds the path, and absent where no
// condition holds.
std::optional<std::string_view> chosen_target(const Json& target, bool is_import) {
  if (target.is_array()) {
    for (const Json& fallback : target.get_array()) {
      if (const auto chosen = chosen_target(fallback, is_import); chosen && chosen->starts_with("./")) return chosen;
    }
    return "";
  }
  if (!target.is_object()) return text_of(target);
  for (const auto& entry : target.get_object()) {
    const std::string_view condition = entry.key();
    const bool holds = condition == "default" || condition == "node" || condition == "node-addons" ||
                       condition == (is_import ? "import" : "require");
    if (const auto chosen = holds ? chosen_target(entry.value(), is_import) : std::nullopt) return chosen;
  }
  return std::nullopt;
}

struct Match {
  const Json* target = nullptr;
  std::optional<std::string_view> star;
};

// The key itself, or else the pattern with the most before its star, and then the longest.
Match best_match(const Json& table, std::string_view key) {
  const auto is_subpath = [](const auto& entry) {
    return entry.key().starts_with('.') || entry.key().starts_with('#');
  };
  if (!table.is_object() || std::ranges::none_of(table.get_object(), is_subpath))
    return {key == "." ? &table : nullptr};
  if (const Json* exact = table.get_object().if_contains(key)) return {exact};
  Match best;
  std::pair<size_t, size_t> best_rank;
  for (const auto& entry : table.get_object()) {
    const std::string_view pattern = entry.key();
    const size_t star = pattern.find('*');
    const std::pair rank(star, pattern.size());
    if (star == std::string_view::npos || key.size() < pattern.size() || rank <= best_rank) continue;
    if (!key.starts_with(pattern.substr(0, star)) || !key.ends_with(pattern.substr(star + 1))) continue;
    best = {&entry.value(), key.substr(star, key.size() + 1 - pattern.size())};
    best_rank = rank;
  }
  return best;
}

}  // namespace

std::string joined_path(std::string_view folder, std::string_view path) {
  std::string whole = path.starts_with('/') || folder.empty() ? "" : std::string(folder) + '/';
  whole += path;
  std::ranges::replace(whole, '\\', '/');
  std::vector<std::string> parts;
  for (const std::string_view part : split(whole, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != ".") {
      parts.emplace_back(part);
    }
  }
  return (whole.starts_with('/') ? "/" : "") + joined(parts, "/");
}

std::string folder_of(const SourceFile& file) { return parent_of(path_of(file)); }

bool is_builtin_module(std::string_view specifier) {
  static const std::vector<std::string_view> names = split(
      "assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram "
      "diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises "
      "module net os path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises "
      "repl stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls "
      "trace_events tty url util util/types v8 vm wasi worker_threads zlib "
      "electron electron/common electron/main electron/renderer electron/utility original-fs",
      ' ');
  return specifier.starts_with("node:") || std::ranges::find(names, specifier) != names.end();
}

Resolver::Resolver(const Sources& sources) : sources_(sources) {
  for (const SourceFile& file : sources.files()) {
    const std::string path = path_of(file);
    by_reversed_path_.emplace(reversed(path), &file);
    if (path.ends_with(".node")) addons_.emplace(path, &file);
  }
}

const Resolver::Document& Resolver::document(const SourceFile& file) {
  const auto [known, is_new] = documents_.try_emplace(&file);
  if (!is_new) return known->second;
  // Browsers allow comments in a manifest.
  const boost::json::parse_options options{.max_depth = 128, .allow_comments = true, .allow_trailing_commas = true};
  boost::json::error_code problem;
  known->second.value = boost::json::parse(std::string(file.text) + '\n', problem, {}, options);
  if (!known->second.value.is_object()) known->second.problem = problem ? problem.message() : "it is no object";
  return known->second;
}

const Json& Resolver::json_at(std::string_view folder, std::string_view name) {
  static const Json none;
  const SourceFile* found = sources_.find(joined_path(folder, name));
  return found != nullptr ? document(*found).value : none;
}

// Electron shows the files of app.asar.unpacked inside app.asar, and programs name them in both ways.
const SourceFile* Resolver::file(const std::string& path) const {
  constexpr std::string_view packed = ".asar/", unpacked = ".asar.unpacked/";
  if (const SourceFile* found = sources_.find(path)) return found;
  if (const size_t at = path.rfind(unpacked); at != std::string::npos) {
    // The archive may itself be the target.
    const bool is_beside_root = path.starts_with("/../") && path.find('/', 4) > at;
    return sources_.find(is_beside_root ? path.substr(at + unpacked.size() - 1)
                                        : std::string(path).replace(at, unpacked.size(), packed));
  }
  const size_t at = path.rfind(packed);
  return at != std::string::npos ? sources_.find(std::string(path).replace(at, packed.size(), unpacked)) : nullptr;
}

const SourceFile* Resolver::with_ending(const std::string& path, Endings endings) const {
  for (const std::string_view ending : endings) {
    if (const SourceFile* found = file(path + std::string(ending))) return found;
  }
  return nullptr;
}

const SourceFile* Resolver::in_folder(const std::string& folder, Endings endings) {
  if (const std::string_view main = text_of(member(json_at(folder, "package.json"), "main")); !main.empty()) {
    const std::string path = joined_path(folder, main);
    for (const SourceFile* found : {file(path), with_ending(path, endings), with_ending(path + "/index", endings)}) {
      if (found != nullptr) return found;
    }
  }
  return with_ending(joined_path(folder, "index"), endings);
}

const SourceFile* Resolver::at_path(std::string_view folder, std::string_view path, bool is_typescript) {
  const std::string whole = joined_path(folder, path);
  const bool is_folder = path.ends_with('/') || path.ends_with("/.") || path.ends_with("..") || path == ".";
  // TypeScript's imports name what will be compiled.
  const std::string ending = whole.substr(std::min(whole.rfind('.'), whole.size()));
  const bool is_compiled = ending == ".js" || ending == ".jsx" || ending == ".mjs" || ending == ".cjs";
  const SourceFile* source =
      is_compiled ? with_ending(whole.substr(0, whole.size() - ending.size()), typescript_endings) : nullptr;
  if (source != nullptr && is_typescript) return source;
  if (const SourceFile* exact = is_folder ? nullptr : file(whole)) return exact;
  std::array<Endings, 3> order{node_endings, typescript_endings, bundler_endings};
  if (is_typescript) std::swap(order[0], order[1]);
  for (const Endings endings : order) {
    if (const SourceFile* found = is_folder ? nullptr : with_ending(whole, endings)) return found;
    if (const SourceFile* found = in_folder(whole, endings)) return found;
  }
  return source;
}

const SourceFile* Resolver::mapped(const std::string& package, const Json& table, std::string_view key,
                                   bool is_import) {
  constexpr size_t longest_path = 4096;
  const Match match = best_match(table, key);
  if (match.target == nullptr) return nullptr;
  std::string target;
  for (const char letter : chosen_target(*match.target, is_import).value_or("")) {
    target += letter == '*' && match.star ? *match.star : std::string_view(&letter, 1);
    if (target.size() > longest_path) return nullptr;
  }
  if (target.starts_with("./")) return file(joined_path(package, target));
  return key.starts_with('#') && !target.empty() ? in_packages(package, target, is_import) : nullptr;
}

const SourceFile* Resolver::in_packages(const std::string& folder, std::string_view specifier, bool is_import) {
  if (is_builtin_module(specifier)) return nullptr;
  const size_t scope = specifier.starts_with('@') ? specifier.find('/') + 1 : 0;
  const std::string_view name = specifier.substr(0, specifier.find('/', scope));
  const std::string subpath = '.' + std::string(specifier.substr(name.size()));
  for (const std::string& above : folders_above(folder)) {
    if (above.ends_with("/node_modules")) continue;
    const std::string packages = joined_path(above, "node_modules"), package = joined_path(packages, name);
    if (const Json& exports = member(json_at(package, "package.json"), "exports"); !exports.is_null())
      return mapped(package, exports, subpath, is_import);
    if (const SourceFile* found = at_path(packages, specifier)) return found;
  }
  return nullptr;
}

const SourceFile* Resolver::module(const SourceFile& from, std::string_view specifier, bool is_import) {
  if (specifier.empty() || is_builtin_module(specifier)) return nullptr;
  const std::string folder = folder_of(from);
  if (is_relative(specifier) || specifier.starts_with('/')) {
    const bool is_typescript =
        std::ranges::any_of(typescript_endings, [&](std::string_view ending) { return from.name.ends_with(ending); });
    if (is_import && specifier.starts_with('/')) return resource(from, specifier);
    return at_path(folder, is_import ? path_in_url(specifier) : specifier, is_typescript);
  }
  if (!scheme_of(specifier).empty()) return resource(from, specifier);
  const std::string package = package_folder(from);
  const Json& manifest = json_at(package, "package.json");
  if (specifier.starts_with('#')) return mapped(package, member(manifest, "imports"), specifier, is_import);
  const std::string own_name(text_of(member(manifest, "name")));
  const bool is_own = !own_name.empty() && (specifier == own_name || specifier.starts_with(own_name + '/'));
  if (const Json& exports = member(manifest, "exports"); is_own && !exports.is_null())
    return mapped(package, exports, '.' + std::string(specifier.substr(own_name.size())), is_import);
  return in_packages(folder, specifier, is_import);
}

const SourceFile* Resolver::only_file_ending(const std::string& path) const {
  const std::string key = reversed(path);
  const auto has_key = [&](auto entry) { return entry != by_reversed_path_.end() && entry->first.starts_with(key); };
  const auto first = by_reversed_path_.lower_bound(key);
  return has_key(first) && !has_key(std::next(first)) ? first->second : nullptr;
}

// What is served as the root is not written down, but it is nearly always a folder above the file that asks.
const SourceFile* Resolver::from_some_root(const SourceFile& from, std::string_view path) {
  for (const std::string& folder : folders_above(folder_of(from))) {
    if (!member(json_at(folder, "manifest.json"), "manifest_version").is_null())
      return file(joined_path(folder, "./" + std::string(path)));
  }
  for (const std::string& folder : folders_above(folder_of(from))) {
    if (const SourceFile* found = file(joined_path(folder, "./" + std::string(path)))) return found;
    if (sources_.find(joined_path(folder, "package.json")) != nullptr) break;
  }
  return nullptr;
}

const SourceFile* Resolver::resource(const SourceFile& from, std::string_view url) {
  url = trimmed(url);
  const std::string scheme = lowercase(scheme_of(url));
  std::string path = path_in_url(url.substr(scheme.empty() ? 0 : scheme.size() + 1));
  if (path.empty() || scheme == "http" || scheme == "https") return nullptr;
  if (scheme == "file") return file(joined_path("/", path));
  if (!scheme.empty()) {
    if (!path.starts_with("//")) return nullptr;
    // An application's own scheme may have any host, or none, and may be served from any folder.
    const std::string with_host = joined_path("/", path);
    path.erase(0, path.find('/', 2));
    path = joined_path("/", path.empty() || path.ends_with('/') ? path + "index.html" : path);
    for (const SourceFile* found : {from_some_root(from, with_host), only_file_ending(with_host),
                                    from_some_root(from, path), only_file_ending(path)}) {
      if (found != nullptr) return found;
    }
    return nullptr;
  }
  if (from.role == FileRole::page) {
    if (path.starts_with("//")) return nullptr;
    return path.starts_with('/') ? from_some_root(from, path) : file(joined_path(folder_of(from), path));
  }
  // A script gives a path of the file system, or a URL that is relative to itself or to its page.
  for (const SourceFile* found : {file(joined_path(folder_of(from), url)), file(joined_path(folder_of(from), path)),
                                  from_some_root(from, path)}) {
    if (found != nullptr) return found;
  }
  return with_ending(joined_path(folder_of(from), url), node_endings);
}

const SourceFile* Resolver::addon(const SourceFile& from, std::string_view name) {
  const std::string package = package_folder(from);
  if (name.empty()) {
    // Of prebuilt ones the same is taken on any host.
    for (const std::string_view place : {"build/Release", "build/Debug", "prebuilds/linux-x64", "prebuilds"}) {
      const std::string prefix = joined_path(package, place) + '/';
      const auto first = addons_.lower_bound(prefix);
      if (first != addons_.end() && first->first.starts_with(prefix)) return first->second;
    }
    return nullptr;
  }
  const std::string tail = '/' + std::string(name) + (name.ends_with(".node") ? "" : ".node");
  for (const std::string_view place :
       {"build", "build/Debug", "build/Release", "out/Debug", "Debug", "out/Release", "Release", "build/default"}) {
    if (const SourceFile* found = file(joined_path(joined_path(package, place), '.' + tail))) return found;
  }
  // A bundler has moved the script out of its package.
  return only_file_ending(tail);
}

std::string Resolver::package_folder(const SourceFile& from) {
  for (const std::string& folder : folders_above(folder_of(from))) {
    if (sources_.find(joined_path(folder, "package.json")) != nullptr) return folder;
  }
  return "/";
}

}  // namespace rea::javascript
