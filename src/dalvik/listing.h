#pragma once

// A method's instructions as text.

#include "dalvik/app_code.h"
#include "domain/function_shape.h"

namespace rea::dalvik {

FunctionBody list_method(const AppCode& app, const MethodView& method);
std::string text_at(const AppCode& app, const MethodView& method, Address instruction);
std::vector<ConstantUse> uses_of_number(const AppCode& app, const MethodView& method, uint64_t value);
// The same wherever the method lies, and however its file numbers strings, types, members and resources.
FunctionShape shape_of(const AppCode& app, const CodeIndex& index, const CodeIndex::Function& function);

// What the static field at this address holds before any code runs, as Java would write it.
std::optional<std::string> initial_value(const AppCode& app, Address field);

}  // namespace rea::dalvik
