#pragma once

// The modules that a bundler put into one file.

#include "domain/application.h"
#include "javascript/script.h"
#include "javascript/source_map.h"

namespace rea::javascript {

// Its modules are functions of (module, exports, require) in a table, which all the chunks of one build share.
struct WebpackParts {
  struct Module {
    std::string id;
    const Node* function;
  };
  std::string registry;  // the global through which chunks arrive, where the file names one
  std::vector<Module> modules;
  std::vector<const Node*> require_functions;  // of the runtime, if this file has it
  std::vector<const Node*> startups;           // that the runtime calls with its require function as a chunk arrives
  // Other builds in the file, such as a library that was bundled before. Each has ids of its own, and no `inner`.
  std::vector<WebpackParts> inner;
};

WebpackParts find_webpack(const Script& script);

// In order, disjoint, and covering the file and its top-level address. A file that is no bundle is one module, and a
// bundle's module may be in several stretches of one name. `map` may be null.
std::vector<ModuleFacts> find_modules(const Script& script, const WebpackParts& webpack, const SourceMap* map);

}  // namespace rea::javascript
