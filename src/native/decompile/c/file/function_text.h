#pragma once

#include <string>
#include <vector>

#include "native/decompile/c/file/globals.h"
#include "native/decompile/c/file/records.h"

namespace rea::native::c {

// What the functions of one file share.
struct FileScope {
  const Contents& contents;
  Globals& globals;
  Records& records;
  Helpers& helpers;
};

struct LocalNames {
  std::vector<std::string> variables;
  std::string frame, arguments, counter;
};

// None of them is one of `file`.
LocalNames name_locals(const Function& function, const Identifiers& file);

// Its limitations as comments, and its definition.
std::string function_text(const Function& function, const LocalNames& names, FileScope& file);

}  // namespace rea::native::c
