#pragma once

// The other ways in which a member of a class is spelled in bytecode.

#include <string>
#include <string_view>
#include <utility>

namespace rea {

// "a.B.f(int)" gives "a.B" and "f".
std::pair<std::string_view, std::string_view> split_owner(std::string_view name);
// "int.Parse(string)" gives "System.Int32.Parse(string)".
std::string with_keyword_expanded(std::string_view name);
// As "I<int>.M(int)" and "I<int>.M" are of "Demo.I<X>.M(X)".
bool is_instance_of(std::string_view spelled, std::string_view definition);

}  // namespace rea
