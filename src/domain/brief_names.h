#pragma once

#include <string>
#include <string_view>

namespace rea {

// With the types of C++'s library as its users write them: std::string, std::vector<int>. Other text is left alone.
// GCC's std::__cxx11 stays, since one file may hold a function of the same name without it.
std::string brief_name(std::string_view name);

}  // namespace rea
