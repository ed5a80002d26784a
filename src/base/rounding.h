#pragma once

#include <cstdint>

namespace rea {

// To a multiple of `unit`, which need not be a power of two.
constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace rea
