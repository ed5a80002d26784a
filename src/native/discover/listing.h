#pragma once

#include <vector>

#include "domain/program.h"
#include "native/arch/decoder.h"
#include "native/load/image.h"

namespace rea::native {

// In address order. A byte that is no instruction is passed over.
std::vector<Instruction> decode_function(const Image& image, const Decoder& decoder, const FunctionFacts& function);

// The number that it loads from among the code, if it does.
std::optional<uint64_t> literal_of(const Image& image, const Instruction& instruction);

// A discovered function's instructions and graph, from its facts alone: discovery does not run again.
FunctionBody list_function(const Image& image, const FunctionFacts& function);

std::vector<PortableInstruction> list_portably(const Image& image, const FunctionFacts& function);

// Immediates and displacements equal to `value` at the operand's width, literals, and values built in halves.
std::vector<ConstantUse> find_constant(const Image& image, const FunctionFacts& function, uint64_t value);

}  // namespace rea::native
