#pragma once

// Reads and changes an engine's text word by word, which needs no knowledge of the processor.

#include "domain/pseudocode.h"
#include "providers/bridge/engine.h"

namespace rea::bridge {

FunctionBody body_from(Listing listing, Address entry);
std::vector<PortableInstruction> portable_from(const FunctionBody& body, const FunctionFacts& function);
bool mentions_number(std::string_view instruction, uint64_t value);

// With an analyst's names in place of the engine's.
Pseudocode pseudocode_from(EnginePseudocode code, Address entry, const CodeIndex& index,
                           const Annotations& annotations);

}  // namespace rea::bridge
