#include "javascript/bundles.h"

namespace rea::javascript {

std::vector<ModuleFacts> find_modules(const Script& script, const WebpackParts& webpack, const SourceMap* /*map*/) {
  std::vector<ModuleFacts> modules;
  Address next = script.file->base;
  const auto add = [&](std::string name, Address end) {
    if (next < end)
      modules.push_back({.name = std::move(name), .start = next, .end = end, .origin = ModuleOrigin::unknown});
    next = std::max(next, end);
  };
  for (const auto& [id, function] : webpack.modules) {
    add(script.file->name, script.address_of(*function));
    add(id, script.file->base + function->end);
  }
  add(script.file->name, script.file->top_level() + 1);
  return modules;
}

}  // namespace rea::javascript
