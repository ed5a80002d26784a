#pragma once

#include "domain/function_shape.h"
#include "javascript/view/files.h"

namespace rea::javascript {

FunctionShape shape_of(const Files& files, const CodeIndex& index, const CodeIndex::Function& function);

}  // namespace rea::javascript
