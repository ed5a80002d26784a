#pragma once

#include "dalvik/app_code.h"

namespace rea::dalvik {

CodeFacts analyze(const AppCode& app, const Progress& progress);

// "Lcom/example/Main;" for each class that the manifest names, with its kind.
std::map<std::string, std::string, std::less<>> component_types(const AppCode& app);

}  // namespace rea::dalvik
