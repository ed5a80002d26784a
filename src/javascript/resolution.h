#pragma once

// Finds files as Node, a bundler or a browser would.

#include "domain/application.h"
#include "javascript/sources.h"

namespace rea::javascript {

// With no `.`, `..` or doubled slash. A relative `path` is taken from `folder`.
std::string joined_path(std::string_view folder, std::string_view path);
std::string folder_of(const SourceFile& file);

// Each gives null where the file is not here.
class Resolver {
 public:
  explicit Resolver(const Sources& sources) : sources_(sources) {}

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
  const Sources& sources_;
};

}  // namespace rea::javascript
