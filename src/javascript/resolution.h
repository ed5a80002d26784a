#pragma once

// Finds files as Node, a bundler or a browser would.

#include <map>

#include "domain/application.h"
#include "javascript/sources.h"

namespace rea::javascript {

// With no `.` or doubled slash, and no `..` but those that leave the root. A relative `path` is taken from `folder`.
std::string joined_path(std::string_view folder, std::string_view path);
std::string folder_of(const SourceFile& file);
// Whether Node or Electron supplies it, whatever is in node_modules.
bool is_builtin_module(std::string_view specifier);

// Each gives null where the file is not here. It remembers what it has read, so threads may not share it.
class Resolver {
 public:
  explicit Resolver(const Sources& sources);

  // What an import or a require in `from` names: a path, or a package.
  const SourceFile* module(const SourceFile& from, std::string_view specifier, bool is_import);
  // What a URL or a path that `from` loads names, such as a page, a worker or a script element's source.
  const SourceFile* resource(const SourceFile& from, std::string_view url);
  // What `bindings` would load by this name or, with none, `node-gyp-build`.
  const SourceFile* addon(const SourceFile& from, std::string_view name);
  // The folder of the nearest package.json, or the root.
  std::string package_folder(const SourceFile& from);

  // Sets `entries` and `manifest`.
  void read_manifests(ApplicationFacts& application, std::vector<std::string>& gaps);

 private:
  struct Document {
    Json value;
    std::string problem;
  };
  using Endings = std::span<const std::string_view>;

  const Document& document(const SourceFile& file);
  // Null if there is none.
  const Json& json_at(std::string_view folder, std::string_view name);
  const SourceFile* file(const std::string& path) const;
  const SourceFile* with_ending(const std::string& path, Endings endings) const;
  const SourceFile* in_folder(const std::string& folder, Endings endings);
  const SourceFile* at_path(std::string_view folder, std::string_view path, bool is_typescript = false);
  const SourceFile* in_packages(const std::string& folder, std::string_view specifier, bool is_import);
  const SourceFile* mapped(const std::string& package, const Json& table, std::string_view key, bool is_import);
  const SourceFile* from_some_root(const SourceFile& from, std::string_view path);
  const SourceFile* only_file_ending(const std::string& path) const;

  void read_package(const SourceFile& manifest, std::vector<DeclaredEntry>& entries);
  void read_extension(const SourceFile& manifest, std::vector<DeclaredEntry>& entries);
  JsonObject summary_of(const SourceFile& manifest);

  const Sources& sources_;
  std::map<const SourceFile*, Document> documents_;
  std::map<std::string, const SourceFile*> by_reversed_path_;
  std::map<std::string, const SourceFile*> addons_;
};

}  // namespace rea::javascript
