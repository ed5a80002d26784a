#pragma once

#include <string>
#include <string_view>

namespace rea {

// C# compilers number the lambdas, closures and state machines that they make, as in <Main>b__3_0, by the place of
// their method in its class. This takes those numbers out, so that a new method renames no other.
std::string without_ordinals(std::string_view text);

}  // namespace rea
