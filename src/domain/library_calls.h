#pragma once

#include <string_view>

namespace rea {

// True for the C library functions that take no callback and run none that was registered earlier.
// Any other import may run whatever code it was ever given the address of.
bool never_calls_back(std::string_view import);

// True for what nearly all code calls, in any language, and so says little of it: strings, memory, errors, collections.
bool is_routine(std::string_view import);

}  // namespace rea
