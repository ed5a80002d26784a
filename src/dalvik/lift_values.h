#pragma once

#include "bytecode/method.h"

namespace rea::dalvik {

bytecode::Type lifted_type(std::string_view descriptor);

// One of the instructions from neg-int to ushr-int/lit8, or a comparison, on these operands.
bytecode::Value lifted_arithmetic(uint8_t opcode, std::vector<bytecode::Value> operands);

}  // namespace rea::dalvik
