#pragma once

#include <vector>

#include "native/discover/values.h"

namespace rea::native {

// In an image that is loaded at zero, smaller numbers are far more often just numbers.
constexpr uint64_t lowest_likely_address = 0x1000;

// Adds the reads, writes and addresses taken that one instruction's operands refer to.
void add_operand_references(const Knowledge& knowledge, const Machine& machine, const State& state, const Node& node,
                            std::vector<Reference>& references);

}  // namespace rea::native
