#pragma once

#include <functional>
#include <string_view>

namespace rea {

// Told what long work is doing now, such as "tracing functions: 2048 of 41200". Any thread may call it.
using Progress = std::function<void(std::string_view stage)>;

}  // namespace rea
