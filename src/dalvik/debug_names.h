#pragma once

#include "dalvik/code.h"

namespace rea::dalvik {

struct LocalVariable {
  uint32_t reg = 0, start = 0, end = UINT32_MAX;
  std::string_view name, type;  // either may be empty
};

struct DebugNames {
  std::vector<std::string_view> parameters;  // without `this`; empty where there is none
  std::vector<LocalVariable> locals;
};

DebugNames read_debug_names(const DexFile& dex, const Code& code);

}  // namespace rea::dalvik
