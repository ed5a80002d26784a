#pragma once

#include "bytecode/method.h"
#include "dalvik/app_code.h"
#include "domain/code_index.h"

namespace rea::dalvik {

// The index, if one is given, supplies the analyst's names and the first values of static fields.
bytecode::Method lift(const AppCode& app, const MethodView& method, const CodeIndex* index);

}  // namespace rea::dalvik
