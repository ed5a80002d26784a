#pragma once

// What an instruction computes from its operands, where that needs nothing of the module.

#include "bytecode/method.h"
#include "wasm/instruction.h"

namespace rea::wasm {

bytecode::Type lifted_type(ValueType type);
// Of one of the letters of Opcode::result.
bytecode::Type lifted_type(char letter);

// An operator of C where one does the same, else a call named after the instruction.
bytecode::Value operation_of(const Instruction& instruction, std::vector<bytecode::Value> operands);
// The memory that a plain load or store is of. Nothing for an access that C has no form for.
std::optional<bytecode::Value> accessed_place(const Instruction& instruction, bytecode::Value address);

}  // namespace rea::wasm
