#pragma once

#include "domain/annotations.h"
#include "domain/pseudocode.h"
#include "javascript/view/excerpt.h"
#include "javascript/view/files.h"

namespace rea::javascript {

struct VariableNames {
  std::unordered_map<const Node*, std::string> changed;  // by each identifier
  std::vector<SourceVariable> own;                       // those that the function itself declares
  std::map<std::string, std::string> unapplied;          // as Pseudocode has it
  bool has_analysts = false;
};

// An analyst's names, and those of a source map, wherever no identifier would then mean another variable.
VariableNames name_variables(const Excerpt& excerpt, const Files& files, const CodeIndex& index,
                             const Annotations& annotations);

}  // namespace rea::javascript
